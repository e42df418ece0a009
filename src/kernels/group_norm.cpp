#include "kernels/recipes.hpp"
#include "kernels/streaming.hpp"
#include "kernels/sums.hpp"
#include "tilewright/kernels/reduction.hpp"

namespace tw::kernels {
namespace {

/// A work-group takes `n` groups of channels, and `m` positions of those at a time.
Kernel write_group_norm(DataType type, std::int64_t group_size, Blocks blocks) {
  KernelWriter w{"group_norm"};
  const auto src = w.declare_tensor_argument("src", any_sizes(type, 3));
  const auto scale = w.declare_tensor_argument("scale", any_sizes(type, 1));
  const auto shift = w.declare_tensor_argument("shift", any_sizes(type, 1));
  const auto dst = w.declare_tensor_argument("dst", any_sizes(type, 3));
  const DataType wide = accumulator_of(type);
  const Value epsilon = w.declare_scalar_argument("epsilon", wide);
  require_same_sizes(w, src, dst);
  w.require((scale.dim(0) == src.dim(2)) & (shift.dim(0) == src.dim(2)),
            "it needs an element for each channel");
  w.require(src.dim(2) % group_size == 0, "the channels must make whole groups");
  const std::int64_t channels = blocks.n * group_size;
  const std::int64_t widest_cover = std::max<std::int64_t>((1 << 20) / channels, 1);
  const auto [picture, first_position, channel] =
      w.cover(dst, {1, widest_cover, channels}, Scope::group);

  w.if_then(first_position == 0, [&, picture = picture, channel = channel] {
    const Shape tile{blocks.m, channels};
    const auto load = [&](const Operand& position, const Shape& shape) {
      return cast(w.load(src, {picture, position, channel}, shape), wide);
    };
    const auto for_each_channel = [&](const Value& of_groups) {
      return reshape(broadcast(of_groups, {blocks.n, group_size}), {1, channels});
    };
    const auto mean_of = [&](const std::function<Value(const Value&)>& term) {
      const auto run = [&](const Operand& first, const Operand& end) {
        auto partial = w.declare_tile("partial", {wide, tile}, 0);
        w.for_range(first, end, blocks.m, [&](const Value& position) {
          partial += select(w.iota({blocks.m, 1}, 0) < src.dim(1) - position,
                            term(load(position, tile)), 0);
        });
        return reduce_sum(partial, 0);
      };
      const Value sums = sum_in_runs(w, {wide, {1, channels}}, {src.dim(1), blocks.m}, run);
      return for_each_channel(reduce_sum(reshape(sums, {blocks.n, group_size}), 1) /
                              (cast(src.dim(1), wide) * group_size));
    };
    // Distances to an element are exact where a group hardly varies.
    const Value pivot =
        for_each_channel(reshape(load(0, {channels}), {blocks.n, group_size}).column(0));
    const Value mean = pivot + mean_of([&](const Value& x) { return x - pivot; });
    const Value variance = mean_of([&](const Value& x) { return (x - mean) * (x - mean); });
    const Value factor =
        rsqrt(variance + epsilon) * cast(w.load(scale, {channel}, {channels}), wide);
    const Value addend = cast(w.load(shift, {channel}, {channels}), wide);
    w.for_range(0, src.dim(1), blocks.m, [&](const Value& position) {
      w.store(dst, (load(position, tile) - mean) * factor + addend, {picture, position, channel});
    });
  });
  return w.emit_kernel();
}

}  // namespace

Recipe group_norm(const Target& target, const TensorInfo& src, int group_size,
                  SourceLocation location) {
  check_floats("group_norm", src.type, location);
  check_rank("group_norm", src, 3, 3, location);
  check(group_size > 0, location, "a group needs at least one channel, not {}", group_size);
  const Shape tile = plan_streaming(target, src, {.reduced_axis = 1, .normalises = true}).blocks;
  // It takes whole groups of channels, in a tile of about that size.
  const int groups = rows_for(src.shape[2] == dynamic ? dynamic : src.shape[2] / group_size,
                              group_size, static_cast<int>(tile[2]));
  const Blocks blocks{
      rows_for(src.shape[1], groups * group_size, static_cast<int>(tile[1] * tile[2])), groups};
  return make_recipe(
      fmt::format("group_norm_of{}", group_size), blocks,
      [=, type = src.type](Blocks chosen) { return write_group_norm(type, group_size, chosen); },
      location, {&Blocks::k});
}

}  // namespace tw::kernels
