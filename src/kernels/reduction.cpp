#include "tilewright/kernels/reduction.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/extremes.hpp"
#include "kernels/sums.hpp"

namespace tw::kernels {
namespace {

bool is_sum(Reduction reduction) {
  return reduction == Reduction::sum || reduction == Reduction::mean;
}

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
  const bool adds = is_sum(reduction);
  const bool is_min = reduction == Reduction::min;
  const float farthest = is_min ? infinity : -infinity;
  const float nothing = adds ? 0 : farthest;
  const Value length = src.dim(axis);
  const auto reduce_run = [&](const Operand& first, const Operand& end) {
    auto partial = w.declare_tile("partial", {accumulator_of(type), tile}, nothing);
    w.for_range(first, end, blocks.k, [&](const Value& k) {
      Coords at = origin;
      at[axis] = k;
      const Value x = cast(w.load(src, at, tile, Sampler{}.fill(nothing)), partial.type());
      if (adds) {
        partial += x;
      } else {
        partial = is_min ? minimum(partial.value(), x) : maximum(partial.value(), x);
      }
    });
    if (adds) return reduce_sum(partial, axis);
    // These two ignore a NaN. A sum of magnitudes is NaN only if a term is.
    const Value extreme = is_min ? reduce_min(partial, axis) : reduce_max(partial, axis);
    const Value magnitude = reduce_sum(abs(partial), axis);
    return select(isnan(magnitude), magnitude, extreme);
  };
  const auto store = [&](const Value& result) {
    w.store(dst, reduction == Reduction::mean ? result / cast(length, result.type()) : result,
            origin);
  };
  const auto in_one_run = [&] { store(reduce_run(0, length)); };
  const Steps steps{length, blocks.k};
  const auto in_runs = [&] {
    store(sum_in_runs(w, {accumulator_of(type), results}, steps, reduce_run));
  };
  if (adds) {
    // Drivers make faster code of a single loop.
    w.if_then(length <= steps_per_run * steps.step, in_one_run).otherwise(in_runs);
  } else {
    in_one_run();
  }
  return w.emit_kernel();
}

/// How many a group loads in a step.
int elements_per_step(const Target& target, DataType type, Reduction reduction) {
  if (is_cpu(target)) return 128;
  const int items = std::min(target.max_group_size, 256);
  if (is_sum(reduction)) return 16 * items;
  // An extreme ends in two reductions. At worst each passes all its elements through local memory.
  const std::size_t room = target.local_memory_bytes / (2 * size_of(accumulator_of(type)));
  return std::max(std::min(8 * items, static_cast<int>(std::bit_floor(room))), 32);
}

Blocks reduce_blocks(const Target& target, const Shape& shape, int axis, int elements) {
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
      reduce_blocks(target, src.shape, axis, elements_per_step(target, src.type, reduction)), write,
      location, {&Blocks::m});
}

}  // namespace tw::kernels
