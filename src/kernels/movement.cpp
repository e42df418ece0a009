#include "tilewright/kernels/movement.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "kernels/recipes.hpp"

namespace tw::kernels {
namespace {

/// The axis of dst along which src is contiguous.
int find_source_rows(const std::vector<int>& order) {
  return static_cast<int>(std::ranges::find(order, std::ssize(order) - 1) - order.begin());
}

/// The tile is turned in local memory, of which it may take half. A CPU wants long runs, in
/// a tile about as large as its first-level cache.
Blocks largest_turned_blocks(const Target& target, DataType type) {
  Blocks blocks = is_cpu(target) ? Blocks{64, 128} : Blocks{64, 64};
  const auto element_bytes = static_cast<std::int64_t>(size_of(type));
  while (blocks.n > 16 && 2 * element_bytes * blocks.m * blocks.n >= target.local_memory_bytes)
    (blocks.n > blocks.m ? blocks.n : blocks.m) /= 2;
  return blocks;
}

/// `rows` and `columns` are the lengths of src's rows and of dst's. What a thin side leaves of the
/// tile goes to the other.
Blocks turned_blocks(const Target& target, DataType type, std::int64_t rows, std::int64_t columns) {
  const Blocks most = largest_turned_blocks(target, type);
  const int m = close_block_for(target, rows, 1, most.m);
  const int n = close_block_for(target, columns, 4, most.n);
  return {close_block_for(target, rows, 1, most.m * (most.n / block_for(n, 1, most.n))),
          close_block_for(target, columns, 4, most.n * (most.m / block_for(m, 1, most.m)))};
}

/// The axis of dst on which tiles are stacked: of those that a tile leaves, the innermost in src.
/// Negative if it leaves none.
int find_stacked_axis(const std::vector<int>& order) {
  const auto last = static_cast<int>(order.size()) - 1;
  const int rows = find_source_rows(order) == last ? last - 1 : find_source_rows(order);
  int stacked = -1;
  for (int axis = 0; axis < last; ++axis) {
    if (axis != rows && (stacked < 0 || order[axis] > order[stacked])) stacked = axis;
  }
  return stacked;
}

/// A tile is long in the direction of dst's rows, and in that of src's.
Shape turned_tile(const std::vector<int>& order, Blocks blocks) {
  const auto rank = static_cast<int>(order.size());
  Shape tile = innermost_tile(rank, blocks);
  if (const int rows = find_source_rows(order); rows < rank - 2)
    std::swap(tile[rows], tile[rank - 2]);
  if (const int stacked = find_stacked_axis(order); stacked >= 0) tile[stacked] = blocks.k;
  return tile;
}

Blocks transpose_blocks(const Target& target, const TensorInfo& src,
                        const std::vector<int>& order) {
  Shape turned;
  for (const int axis : order) turned.push_back(src.shape[axis]);
  turned = padded_shape({src.type, turned, src.format});
  const bool keeps_rows = order.back() == std::ssize(order) - 1;
  Blocks blocks = keeps_rows ? streaming_blocks(target, turned)
                             : turned_blocks(target, src.type, src.shape.back(), turned.back());
  const int stacked = find_stacked_axis(order);
  if (stacked < 0) return blocks;

  const Blocks usual = streaming_blocks(target, {dynamic});
  if (keeps_rows && is_cpu(target) && order.end()[-2] != order.back() - 1) {
    // Each row of dst comes from far away in src, where those of the stack are its neighbours.
    blocks = {std::min(blocks.m, 32), row_block_for(target, turned.back(), 4, usual.n)};
  }
  blocks.k = count_stacked_tiles(target, turned[stacked], blocks.m * blocks.n, usual.n,
                                 count_tiles(turned, turned_tile(order, blocks)));
  return blocks;
}

Kernel write_transpose(DataType type, const std::vector<int>& order, Blocks blocks) {
  KernelWriter w{"transpose"};
  const auto rank = static_cast<int>(order.size());
  const auto src = w.declare_tensor_argument("src", any_sizes(type, rank));
  const auto dst = w.declare_tensor_argument("dst", any_sizes(type, rank));
  w.require_apart(dst, src);

  const Shape tile = turned_tile(order, blocks);
  const Coords origin = w.cover(dst, tile, Scope::group);
  Coords from = origin;
  for (int axis = 0; axis < rank; ++axis) {
    w.require(dst.dim(axis) == src.dim(order[axis]));
    from[order[axis]] = origin[axis];
  }
  w.store(dst, w.load(src, from, tile, Sampler{}.along(order)), origin);
  return w.emit_kernel();
}

}  // namespace

Recipe transpose(const Target& target, const TensorInfo& src, std::vector<int> order,
                 SourceLocation location) {
  check_rank("transpose", src, order.empty() ? 2 : 1, 6, location);
  std::vector<int> axes(src.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (order.empty()) {
    order = axes;
    std::swap(order.back(), order.end()[-2]);
  }
  check(std::ranges::is_permutation(order, axes), location,
        "the order [{}] must name each of {} axes once", fmt::join(order, ", "), axes.size());

  const Blocks blocks = transpose_blocks(target, src, order);
  const auto write = [type = src.type, order](Blocks chosen) {
    return write_transpose(type, order, chosen);
  };
  return make_recipe(fmt::format("transpose_{}", fmt::join(order, "")), blocks, write, location,
                     {&Blocks::k});
}

}  // namespace tw::kernels
