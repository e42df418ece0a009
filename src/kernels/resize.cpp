#include "kernels/sliding.hpp"

namespace tw::kernels {
namespace {

/// (position * from + from / 2) / to, exactly, so that every device takes the same pixel. That
/// product may wrap, but not its distance from a guess that is just too low.
Value nearest_source(const Operand& position, const Value& from, const Value& to) {
  const Value scale = cast(from, f32) / cast(to, f32) * (1 - 0x1p-19F);
  const Value guess = cast(cast(position, f32) * scale, i32);
  const Value excess = cast(position, i32) * cast(from, i32) - guess * cast(to, i32);
  return guess + (excess + cast(from / 2, i32)) / cast(to, i32);
}

Kernel write_resize(DataType type, Filter filter, Blocks blocks) {
  KernelWriter w{"resize"};
  const auto src = w.declare_tensor_argument("src", any_sizes(type, 4));
  const auto dst = w.declare_tensor_argument("dst", any_sizes(type, 4));
  w.require(dst.dim(0) == src.dim(0), "the batches differ");
  w.require(dst.dim(3) == src.dim(3), "the channels differ");
  w.require_apart(dst, src);
  w.require((min(src.dim(1), src.dim(2)) > 0) | (min(dst.dim(1), dst.dim(2)) == 0),
            "src has no pixel to scale");
  if (filter == Filter::nearest) {
    for (const int axis : {1, 2}) {
      w.require(cast(src.dim(axis), f32) * cast(dst.dim(axis), f32) <= 0x1p48F,
                "the pictures are too large to find the nearest pixel");
    }
  }

  const Coords at = w.cover(dst, innermost_tile(4, blocks));
  const auto source_of = [&](const Operand& position, int axis) {
    if (filter == Filter::nearest) return nearest_source(position, src.dim(axis), dst.dim(axis));
    const Value scale = cast(src.dim(axis), f32) / cast(dst.dim(axis), f32);
    return (cast(position, f32) + 0.5F) * scale - 0.5F;
  };
  const Value y = source_of(at[1], 1);
  const Value x = source_of(at[2] + w.iota({blocks.m, 1}, 0), 2);
  const Sampler clamped = Sampler{}.border(Border::clamp).border(3, Border::fill, Border::fill);
  const Value pixels =
      w.load_filtered(filter, src, {at[0], y, x, at[3]}, {blocks.m, blocks.n}, clamped);
  w.store(dst, is_float_type(type) ? pixels : cast(pixels, type, Rounding::nearest_even), at);
  return w.emit_kernel();
}

}  // namespace

Recipe resize(const Target& target, const TensorInfo& src, Filter filter, SourceLocation location) {
  check_rank("resize", src, 4, 4, location);
  const auto write = [=, type = src.type](Blocks blocks) {
    return write_resize(type, filter, blocks);
  };
  // The size of dst is not known.
  const WindowWork work{
      .type = src.type, .dst = src.shape, .taps = filter == Filter::nearest ? 1 : 4};
  return make_recipe(filter == Filter::nearest ? "resize_nearest" : "resize_linear",
                     window_blocks(target, work), write, location, {&Blocks::k});
}

}  // namespace tw::kernels
