#include "tilewright/kernels/reduction.hpp"

#include <algorithm>
#include <array>

#include "kernels/extremes.hpp"
#include "kernels/reduce_kernel.hpp"
#include "kernels/streaming.hpp"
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

Split<Blocks> plan_reduce(const Target& target, const ReduceForm& form, const TensorInfo& src,
                          std::int64_t most) {
  const auto [tile, parts, cycles] =
      plan_streaming(target, src, {.reduced_axis = form.axis}, {.most_parts = most});
  const auto along = [&tile = tile](int axis) {
    return axis < 0 ? 1 : static_cast<int>(tile[axis]);
  };
  return {{along(kept_axis(form, 1)), along(kept_axis(form, 0)), along(form.axis)}, parts, cycles};
}

Recipe reduce(const Target& target, const TensorInfo& src, Reduction reduction, int axis,
              SourceLocation location) {
  const ReduceForm form = form_of_reduce(src, reduction, axis, location);
  return make_recipe(
      fmt::format("{}_axis{}", name_with("reduce", reduction_names, reduction, location),
                  form.axis),
      plan_reduce(target, form, src).blocks,
      [form](Blocks blocks) { return write_reduce(form, blocks); }, location, {&Blocks::m});
}

}  // namespace tw::kernels
