#include "tilewright/kernels/reduction.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <optional>

#include "kernels/extremes.hpp"
#include "kernels/reduce_kernel.hpp"
#include "kernels/sums.hpp"

namespace tw::kernels {
namespace {

constexpr std::array reduction_names{
    "sum",  "mean",    "min",        "max", "product", "sum_of_magnitudes", "sum_of_squares",
    "norm", "log_sum", "log_sum_exp"};

bool is_extreme(Reduction reduction) {
  return reduction == Reduction::min || reduction == Reduction::max;
}

/// What a sum adds up, for an element of src.
Value term_of(Reduction reduction, const Value& x) {
  if (reduction == Reduction::sum_of_magnitudes) return abs(x);
  return reduction == Reduction::sum_of_squares || reduction == Reduction::norm ? x * x : x;
}

Value finished(Reduction reduction, const Value& result, const Value& count) {
  if (reduction == Reduction::mean) return result / cast(count, result.type());
  if (reduction == Reduction::norm) return sqrt(result);
  return reduction == Reduction::log_sum ? log(result) : result;
}

/// A group's lines, of which it takes a `tile` at a time. The elements combine where they are
/// loaded, and along the axis only at the end of a run.
struct GroupLines {
  using Term = std::function<Value(const Value&)>;

  [[nodiscard]] Value fold(const Operand& first, const Operand& end, Scalar nothing,
                           const Combiner& combine, const Term& term = std::identity{}) const {
    const Value outside = w.constant(src.type(), nothing);
    const auto terms_at = [&](const Operand& k) {
      Coords at = origin;
      at[axis] = start + k;
      return term(cast(w.load(src, at, tile, Sampler{}.fill(outside)), type));
    };
    if (fit) return terms_at(0);
    auto partial = w.declare_tile("partial", {type, tile}, term(cast(outside, type)));
    w.for_range(first, end, tile[axis],
                [&](const Value& k) { partial = combine(partial.value(), terms_at(k)); });
    return partial.value();
  }

  /// `term` must give zero for `nothing`.
  void sum(const std::function<void(const Value&)>& use, Scalar nothing, const Term& term) const {
    const auto run = [&](const Operand& first, const Operand& end) {
      return reduce_sum(fold(first, end, nothing, std::plus{}, term), axis);
    };
    if (fit) {
      use(run(0, length));
      return;
    }
    Shape results = tile;
    results[axis] = 1;
    // Drivers make faster code of a single loop.
    w.if_then(length <= steps_per_run * tile[axis], [&] { use(run(0, length)); }).otherwise([&] {
      use(sum_in_runs(w, {type, results}, {length, tile[axis]}, run));
    });
  }

  [[nodiscard]] Value extreme(bool is_min) const {
    const Value partial = fold(0, length, end_of(src.type(), is_min), is_min ? minimum : maximum);
    const Value found = is_min ? reduce_min(partial, axis) : reduce_max(partial, axis);
    if (!is_float_type(type)) return found;
    // Those two ignore a NaN. A sum of magnitudes is NaN only if a term is.
    const Value magnitude = reduce_sum(abs(partial), axis);
    return select(isnan(magnitude), magnitude, found);
  }

  KernelWriter& w;
  TensorOperand src;
  DataType type;
  Shape tile;
  int axis;
  Coords origin;
  Value start;
  Value length;
  bool fit;  ///< One tile holds them whole.
};

/// Of the axes that are not reduced, the one with so many others after it. Negative if none is.
int kept_axis(const ReduceForm& form, int later) {
  const int axis = form.rank - 1 - later;
  return axis <= form.axis ? axis - 1 : axis;
}

/// How many a group loads in a step.
int elements_per_step(const Target& target, DataType type, Reduction reduction) {
  if (is_cpu(target)) return 128;
  const int items = std::min(target.max_group_size, is_mali(target) ? 64 : 256);
  if (!is_extreme(reduction) && reduction != Reduction::log_sum_exp) return 16 * items;
  // An extreme ends in two reductions. At worst each passes all its elements through local memory.
  const std::size_t room = target.local_memory_bytes / (2 * size_of(accumulator_of(type)));
  return std::max(std::min(8 * items, static_cast<int>(std::bit_floor(room))), 32);
}

std::int64_t count_reduce_groups(const ReduceForm& form, Shape shape, Blocks blocks) {
  shape[form.axis] = 1;
  return count_tiles(shape, results_of_group(form, blocks));
}

/// Where the results alone fill a GPU, each work-item follows its own columns down the axis, and
/// little passes between work-items.
std::optional<Blocks> wide_reduce_blocks(const Target& target, const ReduceForm& form,
                                         const Shape& shape) {
  constexpr int rows = 4;
  if (is_cpu(target) || !has_many_registers(target) || form.axis + 1 == std::ssize(shape) ||
      shape.back() < 64 || std::ranges::count(shape, dynamic) > 0)
    return {};
  const int wanted = elements_per_step(target, form.type, form.reduction) / rows;
  const int columns = block_for(shape.back(), 4, wanted);
  const int outer = kept_axis(form, 1);
  const Blocks blocks{outer < 0 ? 1 : rows_for(shape[outer], columns, wanted), columns, rows};
  const bool is_full = blocks.m * blocks.n == wanted &&
                       count_reduce_groups(form, shape, blocks) >= target.compute_units;
  return is_full ? std::optional{blocks} : std::nullopt;
}

/// For the innermost of the axes that are kept.
Blocks inner_reduce_blocks(const Target& target, const ReduceForm& form, const Shape& shape) {
  const int axis = form.axis;
  const int elements = elements_per_step(target, form.type, form.reduction);
  if (axis + 1 == std::ssize(shape)) {
    const int length = row_block_for(target, shape[axis], 4, elements);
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
  // A CPU takes a short axis whole, and so reads memory in its order.
  const int whole = block_for(shape[axis], 1, elements);
  const bool is_short = is_cpu(target) && whole >= shape[axis] && whole * columns <= 8 * elements;
  return {1, columns, is_short ? whole : rows_for(shape[axis], columns, elements)};
}

}  // namespace

ReduceForm form_of_reduce(const TensorInfo& src, Reduction reduction, int axis,
                          SourceLocation location) {
  const std::string name = name_with("reduce", reduction_names, reduction, location);
  if (reduction >= Reduction::norm) check_floats(name, src.type, location);
  check(src.type < index && (src.type != boolean || is_extreme(reduction)), location,
        "{} cannot take {}", name, name_of(src.type));
  return {src.type, rank_in(src), reduction, resolve_axis(src, axis, location)};
}

Shape results_of_group(const ReduceForm& form, Blocks blocks) {
  Shape results(form.rank, 1);
  for (const int inward : {0, 1}) {
    if (const int axis = kept_axis(form, inward); axis >= 0)
      results[axis] = inward == 0 ? blocks.n : blocks.m;
  }
  return results;
}

/// A group keeps `m` by `n` results, and takes `k` elements of each at a time.
Kernel write_reduce(const ReduceForm& form, Blocks blocks) {
  const int axis = form.axis;
  const Reduction reduction = form.reduction;
  const DataType type = form.partial_type();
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
  // Each part takes the same number of whole steps.
  const Value share = (src.dim(axis) / dst.dim(axis) / blocks.k + 1) * blocks.k;
  const Value start = is_parts ? origin[axis] * share : w.constant(index, 0);
  const Value length = is_parts ? min(share, src.dim(axis) - start) : src.dim(axis);
  const auto store = [&](const Value& result) {
    w.store(dst, cast(is_parts ? result : finished(reduction, result, whole.dim(axis)), dst.type()),
            origin);
  };
  const auto reduce_lines = [&](bool fit) {
    const GroupLines lines{w, src, type, tile, axis, origin, start, length, fit};
    if (is_extreme(reduction)) {
      store(lines.extreme(reduction == Reduction::min));
    } else if (reduction == Reduction::product) {
      store(reduce(lines.fold(0, length, 1, std::multiplies{}), axis, std::multiplies{}));
    } else if (reduction == Reduction::log_sum_exp) {
      const Value greatest = lines.extreme(false);
      const Value top = select(isfinite(greatest), greatest, 0);
      lines.sum([&](const Value& sum) { store(log(sum) + top); }, -infinity,
                [&](const Value& x) { return exp(x - top); });
    } else {
      lines.sum(store, 0, [&](const Value& x) { return is_join ? x : term_of(reduction, x); });
    }
  };
  const auto long_lines = [&] { reduce_lines(false); };
  if (is_parts) {
    long_lines();
  } else {
    w.specialise(length <= blocks.k, [&] { reduce_lines(true); }, long_lines);
  }
  return w.emit_kernel();
}

Blocks reduce_blocks(const Target& target, const ReduceForm& form, const Shape& shape) {
  if (const std::optional<Blocks> wide = wide_reduce_blocks(target, form, shape)) return *wide;
  Blocks blocks = inner_reduce_blocks(target, form, shape);
  const int outer = kept_axis(form, 1);
  // A long line is work enough for a group.
  if (outer < 0 || shape[form.axis] < 1 || shape[form.axis] > blocks.k) return blocks;
  const int wanted =
      elements_per_step(target, form.type, form.reduction) * (is_cpu(target) ? 8 : 1);
  blocks.m = count_stacked_tiles(target, shape[outer], blocks.n * blocks.k, wanted,
                                 count_reduce_groups(form, shape, blocks));
  return blocks;
}

Recipe reduce(const Target& target, const TensorInfo& src, Reduction reduction, int axis,
              SourceLocation location) {
  const ReduceForm form = form_of_reduce(src, reduction, axis, location);
  return make_recipe(
      fmt::format("{}_axis{}", name_with("reduce", reduction_names, reduction, location),
                  form.axis),
      reduce_blocks(target, form, padded_shape(src)),
      [form](Blocks blocks) { return write_reduce(form, blocks); }, location, {&Blocks::m});
}

}  // namespace tw::kernels
