#include "tilewright/kernels/movement.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/recipes.hpp"
#include "kernels/streaming.hpp"

namespace tw::kernels {
namespace {

/// The blocks that lie along the axes of `find_tiled_axes`, in turn.
constexpr std::array tiled_blocks{&Blocks::n, &Blocks::m, &Blocks::k};

/// It has the axes of dst.
Shape turned_tile(const std::vector<int>& order, Blocks blocks) {
  Shape tile(order.size(), 1);
  for (std::size_t number = 0; const int axis : find_tiled_axes({.order = order}))
    tile[std::ranges::find(order, axis) - order.begin()] = blocks.*tiled_blocks.at(number++);
  return tile;
}

Blocks transpose_blocks(const Target& target, const TensorInfo& src,
                        const std::vector<int>& order) {
  const Shape tile = plan_streaming(target, src, {.order = order}).blocks;
  Blocks blocks{1, 1, 1};
  for (std::size_t number = 0; const int axis : find_tiled_axes({.order = order}))
    blocks.*tiled_blocks.at(number++) = static_cast<int>(tile[axis]);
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
