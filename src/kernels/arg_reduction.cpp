#include "kernels/reduce_kernel.hpp"

namespace tw::kernels {
namespace {

/// Each place of a tile keeps the best of the elements that pass it, as a rank that is highest for
/// that.
Kernel write_arg_reduce(const ReduceForm& form, Tie tie, Blocks blocks) {
  const int axis = form.axis;
  KernelWriter w{"arg_reduce"};
  const auto src = w.declare_tensor_argument("src", any_sizes(form.type, form.rank));
  TensorInfo positions = any_sizes(i32, form.rank);
  positions.shape[axis] = 1;
  const auto dst = w.declare_tensor_argument("dst", positions);
  require_same_sizes(w, src, dst, axis);
  w.require((src.dim(axis) > 0) & (cast(src.dim(axis), f32) < 0x1p31F),
            "a line has from 1 up to 2^31 elements");

  Shape tile = results_of_group(form, blocks);
  const Coords origin = w.cover(dst, tile, Scope::group);
  tile[axis] = blocks.k;
  const auto ranks_at = [&](const Operand& first) {
    Coords at = origin;
    at[axis] = first;
    const Value x = w.load(src, at, tile, Sampler{}.border(axis, Border::fill, Border::clamp));
    if (form.reduction == Reduction::max) return sort_key(x);
    return is_float_type(form.type) ? sort_key(-x) : ~sort_key(x);
  };
  const auto places_at = [&](const Operand& first) {
    return cast(min(w.iota(tile, axis) + first, src.dim(axis) - 1), i32);
  };
  const Value first_ranks = ranks_at(0);
  auto best = w.declare_tile("best", {first_ranks.type(), tile}, first_ranks);
  auto places = w.declare_tile("places", {i32, tile}, places_at(0));
  w.for_range(blocks.k, src.dim(axis), blocks.k, [&](const Value& first) {
    const Value ranks = ranks_at(first);
    places = select(tie == Tie::first ? ranks > best : ranks >= best, places_at(first), places);
    best = max(best, ranks);
  });
  const Value wins = best == reduce_max(best, axis);
  constexpr int far = std::numeric_limits<std::int32_t>::max();
  w.store(dst,
          tie == Tie::first ? reduce_min(select(wins, places, far), axis)
                            : reduce_max(select(wins, places, 0), axis),
          origin);
  return w.emit_kernel();
}

}  // namespace

Recipe arg_reduce(const Target& target, const TensorInfo& src, Reduction reduction, int axis,
                  Tie tie, SourceLocation location) {
  check(reduction == Reduction::min || reduction == Reduction::max, location,
        "arg_reduce finds the min or the max");
  const ReduceForm form = form_of_reduce(src, reduction, axis, location);
  return make_recipe(fmt::format("arg{}{}_axis{}", reduction == Reduction::min ? "min" : "max",
                                 tie == Tie::last ? "_last" : "", form.axis),
                     plan_reduce(target, form, src).blocks,
                     [=](Blocks blocks) { return write_arg_reduce(form, tie, blocks); }, location,
                     {&Blocks::m});
}

}  // namespace tw::kernels
