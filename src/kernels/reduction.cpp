#include "tilewright/kernels/reduction.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include <numeric>
#include "kernels/extremes.hpp"
#include "kernels/reduce_kernel.hpp"
#include "kernels/sums.hpp"

namespace tw::kernels {
namespace {

bool is_sum(Reduction reduction) {
  return reduction == Reduction::sum || reduction == Reduction::mean;
}

/// How many a group loads in a step.
int elements_per_step(const Target& target, DataType type, Reduction reduction) {
  if (is_cpu(target)) return 128;
  const int items = std::min(target.max_group_size, is_mali(target) ? 64 : 256);
  if (is_sum(reduction)) return 16 * items;
  // An extreme ends in two reductions. At worst each passes all its elements through local memory.
  const std::size_t room = target.local_memory_bytes / (2 * size_of(accumulator_of(type)));
  return std::max(std::min(8 * items, static_cast<int>(std::bit_floor(room))), 32);
}

}  // namespace

ReduceForm form_of_reduce(const TensorInfo& src, Reduction reduction, int axis,
                          SourceLocation location) {
  check_floats("reduce", src.type, location);
  return {src.type, rank_in(src), reduction, resolve_axis(src, axis, location)};
}

Shape results_of_group(const ReduceForm& form, Blocks blocks) {
  Shape results(form.rank, 1);
  if (form.rank > 1) results.end()[form.axis == form.rank - 1 ? -2 : -1] = blocks.n;
  return results;
}

/// A group keeps `n` results, and takes `k` elements of each at a time. Those add up where they are
/// loaded, and are combined only at the end of a run.
Kernel write_reduce(const ReduceForm& form, Blocks blocks) {
  const int axis = form.axis;
  const Reduction reduction = form.reduction;
  const DataType type = accumulator_of(form.type);
  const bool is_parts = form.stage == ReduceForm::Stage::parts;
  const bool is_join = form.stage == ReduceForm::Stage::join;
  KernelWriter w{"reduce"};
  const auto whole = w.declare_tensor_argument("src", any_sizes(form.type, form.rank));
  const auto src = is_join ? w.declare_tensor_argument("parts", any_sizes(type, form.rank)) : whole;
  TensorInfo reduced = any_sizes(is_parts ? type : form.type, form.rank);
  if (!is_parts) reduced.shape[axis] = 1;
  const auto dst = w.declare_tensor_argument("dst", reduced);
  require_same_sizes(w, src, dst, axis);
  w.require_apart(dst, whole);

  const Shape results = results_of_group(form, blocks);
  Shape tile = results;
  tile[axis] = blocks.k;
  const Coords origin = w.cover(dst, results, Scope::group);
  const bool adds = is_sum(reduction);
  const bool is_min = reduction == Reduction::min;
  const float farthest = is_min ? infinity : -infinity;
  const float nothing = adds ? 0 : farthest;
  // Each part takes the same number of whole steps.
  const Value share = (src.dim(axis) / dst.dim(axis) / blocks.k + 1) * blocks.k;
  const Value start = is_parts ? origin[axis] * share : w.constant(index, 0);
  const Value length = is_parts ? min(share, src.dim(axis) - start) : src.dim(axis);
  const auto reduce_run = [&](const Operand& first, const Operand& end) {
    auto partial = w.declare_tile("partial", {type, tile}, nothing);
    w.for_range(first, end, blocks.k, [&](const Value& k) {
      Coords at = origin;
      at[axis] = start + k;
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
    const bool divides = reduction == Reduction::mean && !is_parts;
    w.store(dst, divides ? result / cast(whole.dim(axis), type) : result, origin);
  };
  const auto in_one_run = [&] { store(reduce_run(0, length)); };
  const Steps steps{length, blocks.k};
  const auto in_runs = [&] { store(sum_in_runs(w, {type, results}, steps, reduce_run)); };
  if (adds) {
    // Drivers make faster code of a single loop.
    w.if_then(length <= steps_per_run * steps.step, in_one_run).otherwise(in_runs);
  } else {
    in_one_run();
  }
  return w.emit_kernel();
}

Blocks reduce_blocks(const Target& target, const ReduceForm& form, const Shape& shape) {
  const int axis = form.axis;
  const int elements = elements_per_step(target, form.type, form.reduction);
  if (axis + 1 == std::ssize(shape)) {
    const int length = close_block_for(target, shape[axis], 4, elements);
    // A CPU's group must outweigh the cost of starting it.
    const int all = is_cpu(target) && length < elements ? 8 * elements : elements;
    return {1, shape.size() < 2 ? 1 : rows_for(shape.end()[-2], length, all), length};
  }
  // A CPU streams best through long runs of a row. A GPU needs many groups.
  const double results = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies{}) /
                         static_cast<double>(std::max<std::int64_t>(shape[axis], 1));
  const bool has_groups_to_spare =
      std::ranges::count(shape, dynamic) == 0 && results >= 256.0 * target.compute_units;
  const int most_on_gpu = has_groups_to_spare && has_many_registers(target) ? 128 : 32;
  const int columns = close_block_for(target, shape.back(), 4, is_cpu(target) ? 4096 : most_on_gpu);
  return {1, columns, rows_for(shape[axis], columns, elements)};
}

Recipe reduce(const Target& target, const TensorInfo& src, Reduction reduction, int axis,
              SourceLocation location) {
  const ReduceForm form = form_of_reduce(src, reduction, axis, location);
  constexpr std::array names{"sum", "mean", "min", "max"};
  return make_recipe(
      fmt::format("{}_axis{}", name_with("reduce", names, reduction, location), form.axis),
      reduce_blocks(target, form, padded_shape(src)),
      [form](Blocks blocks) { return write_reduce(form, blocks); }, location, {&Blocks::m});
}

}  // namespace tw::kernels
