#include "tilewright/kernels/movement.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/recipes.hpp"
#include "kernels/streaming.hpp"

namespace tw::kernels {
namespace {

/// The axes of dst that a tile's `m`, `n` and `k` lie along, or -1 where there are too few. A tile
/// is long in the direction of src's rows and in that of dst's, and is stacked along the innermost
/// in src of the other axes.
std::array<int, 3> find_tile_axes(const std::vector<int>& order) {
  const auto last = static_cast<int>(order.size()) - 1;
  const auto source_rows = static_cast<int>(std::ranges::find(order, last) - order.begin());
  const int rows = source_rows == last ? last - 1 : source_rows;
  int stacked = -1;
  for (int axis = 0; axis < last; ++axis) {
    if (axis != rows && (stacked < 0 || order[axis] > order[stacked])) stacked = axis;
  }
  return {rows, last, stacked};
}

Shape turned_tile(const std::vector<int>& order, Blocks blocks) {
  Shape tile(order.size(), 1);
  const std::array extents{blocks.m, blocks.n, blocks.k};
  for (std::size_t block = 0; const int axis : find_tile_axes(order)) {
    if (axis >= 0) tile[axis] = extents.at(block);
    ++block;
  }
  return tile;
}

Blocks transpose_blocks(const Target& target, const TensorInfo& src,
                        const std::vector<int>& order) {
  const Shape tile = plan_streaming(target, src, {.order = order}).tile;
  const auto along = [&](int axis) { return axis < 0 ? 1 : static_cast<int>(tile[order[axis]]); };
  const auto [m, n, k] = find_tile_axes(order);
  return {along(m), along(n), along(k)};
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
  if (order.empty()) {
    order.resize(src.shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order.back(), order.end()[-2]);
  }
  check_order(src, order, location);

  const Blocks blocks = transpose_blocks(target, src, order);
  const auto write = [type = src.type, order](Blocks chosen) {
    return write_transpose(type, order, chosen);
  };
  return make_recipe(fmt::format("transpose_{}", fmt::join(order, "")), blocks, write, location,
                     {&Blocks::k});
}

}  // namespace tw::kernels
