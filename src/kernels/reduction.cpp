#include "tilewright/kernels/reduction.hpp"

#include <array>
#include <limits>

#include "kernels/recipes.hpp"

namespace tw::kernels {
namespace {

/// A sum that has grown far beyond its terms rounds much of each away, so it is formed in runs.
constexpr std::int64_t steps_per_run = 1024;

/// A group keeps `n` results, and takes `k` elements of each at a time. Those add up where they are
/// loaded, and are combined only at the end of a run.
Kernel write_reduce(DataType type, int rank, Reduction reduction, int axis, Blocks blocks) {
  KernelWriter w{"reduce"};
  const auto src = w.declare_tensor_argument("src", any_sizes(type, rank));
  TensorInfo reduced = any_sizes(type, rank);
  reduced.shape[axis] = 1;
  const auto dst = w.declare_tensor_argument("dst", reduced);
  require_same_sizes(w, src, dst, axis);
  w.require_apart(dst, src);

  Shape results(rank, 1);
  if (rank > 1) results[axis == rank - 1 ? rank - 2 : rank - 1] = blocks.n;
  Shape tile = results;
  tile[axis] = blocks.k;
  const Coords origin = w.cover(dst, results, Scope::group);
  const bool adds = reduction == Reduction::sum || reduction == Reduction::mean;
  const float nothing = adds ? 0 : std::numeric_limits<float>::quiet_NaN();
  const Value length = src.dim(axis);
  const auto reduce_run = [&](const Operand& first, const Value& end) {
    auto partial = w.declare_tile("partial", {sum_type(type), tile}, nothing);
    w.for_range(first, end, blocks.k, [&](const Value& k) {
      Coords at = origin;
      at[axis] = k;
      const Value x = cast(w.load(src, at, tile, Sampler{}.fill(nothing)), partial.type());
      if (adds) {
        partial += x;
      } else {
        partial = reduction == Reduction::min ? min(partial, x) : max(partial, x);
      }
    });
    if (adds) return reduce_sum(partial, axis);
    return reduction == Reduction::min ? reduce_min(partial, axis) : reduce_max(partial, axis);
  };
  const auto store = [&](const Value& result) {
    w.store(dst, reduction == Reduction::mean ? result / cast(length, result.type()) : result,
            origin);
  };
  const auto in_one_run = [&] { store(reduce_run(0, length)); };
  const std::int64_t run = steps_per_run * blocks.k;
  const auto in_many_runs = [&] {
    auto total = w.declare_tile("total", {sum_type(type), results}, 0);
    w.for_range(0, length, run,
                [&](const Value& first) { total += reduce_run(first, min(first + run, length)); });
    store(total.value());
  };
  if (adds) {
    // Drivers make faster code of a single loop.
    w.if_then(length <= run, in_one_run).otherwise(in_many_runs);
  } else {
    in_one_run();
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
  constexpr std::array names{"sum", "mean", "min", "max"};
  return make_recipe(
      fmt::format("{}_axis{}", name_with("reduce", names, reduction, location), axis),
      reduce_blocks(target, src.shape, axis), write, {&Blocks::m});
}

}  // namespace tw::kernels
