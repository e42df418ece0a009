#include "tilewright/kernels/reduction.hpp"

#include <limits>

#include "kernels/recipes.hpp"

namespace tw::kernels {
namespace {

/// A group keeps `n` results, and takes `k` elements of each at a time. Those add up where they are
/// loaded, and are combined only at the end.
Kernel write_reduce(DataType type, int rank, Reduction reduction, int axis, Blocks blocks) {
  KernelWriter w{"reduce"};
  const auto src = w.declare_tensor_argument("src", any_sizes(type, rank));
  TensorInfo reduced = any_sizes(type, rank);
  reduced.shape[axis] = 1;
  const auto dst = w.declare_tensor_argument("dst", reduced);
  require_same_sizes(w, src, dst, axis);

  Shape results(rank, 1);
  if (rank > 1) results[axis == rank - 1 ? rank - 2 : rank - 1] = blocks.n;
  Shape tile = results;
  tile[axis] = blocks.k;
  const Coords origin = w.cover(dst, results, Scope::group);
  const bool adds = reduction == Reduction::sum || reduction == Reduction::mean;
  const float nothing = adds ? 0 : std::numeric_limits<float>::quiet_NaN();
  auto partial = w.declare_tile("partial", {sum_type(type), tile}, nothing);
  w.for_range(0, src.dim(axis), blocks.k, [&](const Value& k) {
    Coords at = origin;
    at[axis] = k;
    const Value x = cast(w.load(src, at, tile, Sampler{}.fill(nothing)), partial.type());
    if (adds) {
      partial += x;
    } else {
      partial = reduction == Reduction::min ? min(partial, x) : max(partial, x);
    }
  });
  switch (reduction) {
    case Reduction::sum: w.store(dst, reduce_sum(partial, axis), origin); break;
    case Reduction::mean:
      w.store(dst, reduce_sum(partial, axis) / cast(src.dim(axis), partial.type()), origin);
      break;
    case Reduction::min: w.store(dst, reduce_min(partial, axis), origin); break;
    case Reduction::max: w.store(dst, reduce_max(partial, axis), origin); break;
  }
  return w.emit_kernel();
}

Blocks reduce_blocks(const Target& target, const Shape& shape, int axis) {
  const int elements = is_cpu(target) ? 128 : 16 * std::min(target.max_group_size, 256);
  if (axis + 1 == std::ssize(shape)) {
    const int length = block_for(shape[axis], 4, elements);
    return {1, shape.size() < 2 ? 1 : block_for(shape.end()[-2], 1, elements / length), length};
  }
  // A CPU streams best through long runs of a row. A GPU needs many groups.
  if (is_cpu(target)) return {1, block_for(shape.back() / target.compute_units, 16, 2048), 1};
  const int columns = block_for(shape.back(), 4, 32);
  return {1, columns, block_for(shape[axis], 1, elements / columns)};
}

}  // namespace

Recipe reduce(const Target& target, const TensorInfo& src, Reduction reduction, int axis,
              SourceLocation location) {
  check_floats("reduce", src.type, location);
  axis = resolve_axis(src, axis, location);
  const auto write = [=, type = src.type, rank = rank_in(src)](Blocks blocks) {
    return write_reduce(type, rank, reduction, axis, blocks);
  };
  return make_recipe(fmt::format("reduce_axis{}", axis), reduce_blocks(target, src.shape, axis),
                     write, {&Blocks::m});
}

}  // namespace tw::kernels
