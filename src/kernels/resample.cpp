#include "tilewright/kernels/resample.hpp"

#include <cmath>

#include "kernels/recipes.hpp"
#include "kernels/streaming.hpp"

namespace tw::kernels {
namespace {

using Coordinates = Resampling::Coordinates;
using Interpolation = Resampling::Interpolation;

constexpr int fractions = 1 << 14;
constexpr int far_outside = 1 << 29;

/// A place in src. Ties are decided on integers, so that every device takes the same element.
struct Place {
  Value whole;
  Value fraction;
  Value side;  ///< The sign of the fraction's distance from a half.
  Value is_whole;
};

/// A quotient has at most 40 bits, so two estimates come within 1 of it. A GPU would emulate a
/// division of 64 bits.
Place place_of_ratio(const Value& numerator, const Value& given, DataType real) {
  const Value denominator = max(given, 1);
  const auto estimate = [&](const Value& rest) {
    return cast(floor(cast(rest, f32) / cast(denominator, f32)), given.type());
  };
  const Value rough = estimate(numerator);
  const Value near = rough + estimate(numerator - rough * denominator);
  const Value left = numerator - near * denominator;
  const Value whole = near + cast(left >= denominator, given.type()) - cast(left < 0, given.type());
  const Value rest = numerator - whole * denominator;
  return {cast(clamp(whole, -far_outside, far_outside), i32),
          cast(rest, real) / cast(denominator, real), cast(sign(2 * rest - denominator), i32),
          rest == 0};
}

/// One axis of a launch, whose scale is `p / q`.
struct Scaling {
  [[nodiscard]] Place place_of(KernelWriter& w, const Value& x, DataType real) const {
    const Value centred = (2 * x + 1) * q - p;
    switch (how.coordinates) {
      case Coordinates::half_pixel: return place_of_ratio(centred, 2 * p, real);
      case Coordinates::half_pixel_symmetric:
        return place_of_ratio(centred + from * p - to * q, 2 * p, real);
      case Coordinates::pytorch_half_pixel:
        return place_of_ratio(select(to == 1, 0, centred), 2 * p, real);
      case Coordinates::align_corners:
        if (!how.scale) return place_of_ratio(x * (from - 1), to - 1, real);
        // The scaled length is not whole. It counts in fractions, so that no product overflows.
        return place_of_ratio(
            x * (from - 1) * fractions,
            (from * p - q) / max(q / fractions, 1) * (fractions / min(q, fractions)), real);
      case Coordinates::asymmetric: return place_of_ratio(x * q, p, real);
      case Coordinates::crop: break;
    }
    const auto [start, end] = how.region;
    const Value along =
        select(to == 1, w.constant(real, 0.5), cast(x * q, real) / cast(from * p - q, real));
    const Value at = mix(start, end, along) * cast(from - 1, real);
    const Value fraction = at - floor(at);
    return {cast(clamp(floor(at), -far_outside, far_outside), i32), fraction,
            cast(sign(fraction - 0.5), i32), fraction == 0};
  }

  const Resampling& how;
  Value from;
  Value to;
  Value p;
  Value q;
};

Scaling scaling_of(KernelWriter& w, const Resampling& how, const Value& from, const Value& to) {
  if (!how.scale) return {how, from, to, to, from};
  // A float is a whole number over a power of two.
  std::int64_t q = 1;
  while (std::fmod(*how.scale * static_cast<double>(q), 1) != 0) q *= 2;
  return {how, from, to,
          w.constant(from.type(), static_cast<std::int64_t>(*how.scale * static_cast<double>(q))),
          w.constant(from.type(), q)};
}

Value goes_up(const Place& place, Resampling::Nearest rule) {
  using enum Resampling::Nearest;
  if (rule == round_prefer_floor) return place.side > 0;
  if (rule == round_prefer_ceil) return place.side >= 0;
  return (!place.is_whole) & (rule == ceil);
}

Value weight_at(const Resampling& how, const Value& distance) {
  if (how.interpolation == Interpolation::linear) return max(1 - distance, 0);
  const float a = how.cubic_coefficient;
  const Value near = ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  const Value far = (((distance - 5) * distance + 8) * distance - 4) * a;
  return select(distance <= 1, near, select(distance < 2, far, 0));
}

/// Places are found in `wide`. Where that is not `index`, coordinates keep to 32 bits.
Kernel write_resample(const TensorInfo& info, int axis, const Resampling& how, DataType wide,
                      Blocks blocks) {
  KernelWriter w{"resample"};
  const auto src = w.declare_tensor_argument("src", info);
  const auto dst = w.declare_tensor_argument("dst", info);
  require_same_sizes(w, src, dst, axis);
  w.require_apart(dst, src);
  w.require((src.dim(axis) > 0) | (dst.dim(axis) == 0), "src has no element to scale");
  // The products of a place then fit 63 bits.
  w.require(max(src.dim(axis), dst.dim(axis)) <= 1 << 24,
            "an axis has at most 16,777,216 elements");
  const Shape tile = innermost_tile(dst.rank(), blocks);
  const Coords origin = w.cover(dst, tile, Scope::group);
  Shape along(tile.size(), 1);
  along[axis] = tile[axis];
  if (tile[axis] == 1) along.clear();
  const DataType real = info.type == f64 ? f64 : f32;
  const Scaling scaling = scaling_of(w, how, cast(src.dim(axis), wide), cast(dst.dim(axis), wide));
  const Place place = scaling.place_of(
      w, along.empty() ? cast(origin[axis], wide) : cast(origin[axis] + w.iota(along, axis), wide),
      real);
  const Value last = cast(src.dim(axis) - 1, i32);
  const auto load = [&](const Value& position) {
    Coords at = origin;
    at[axis] = clamp(position, 0, last);
    return w.load(src, at, tile);
  };
  const auto blend = [&] {
    const Value scale = cast(scaling.p, real) / cast(scaling.q, real);
    const Value narrowing = how.antialias ? min(scale, 1) : w.constant(real, 1);
    const Value reach =
        cast(ceil((how.interpolation == Interpolation::cubic ? 2 : 1) / narrowing), i32);
    auto sum = w.declare_tile("sum", {real, tile}, 0);
    auto weights = w.declare_tile("weights", {real, along}, 0);
    w.for_range(1 - reach, reach + 1, 1, [&](const Value& tap) {
      const Value position = place.whole + cast(tap, i32);
      const Value counts = ((position >= 0) & (position <= last)) | !how.exclude_outside;
      const Value weight =
          select(counts, weight_at(how, abs(cast(tap, real) - place.fraction) * narrowing), 0);
      // An infinity that has no weight must not make a NaN.
      sum += select(weight == 0, 0, weight * cast(load(position), real));
      weights += weight;
    });
    return cast(sum / weights, info.type, Rounding::nearest_even);
  };
  const Value found = how.interpolation == Interpolation::nearest
                          ? load(place.whole + cast(goes_up(place, how.nearest), i32))
                          : blend();
  const Value is_outside = (place.whole < 0) | (place.whole + cast(!place.is_whole, i32) > last);
  w.store(dst,
          how.coordinates == Coordinates::crop
              ? select(is_outside, cast(w.constant(f32, how.outside), info.type), found)
              : found,
          origin);
  return w.emit_kernel();
}

}  // namespace

Recipe resample(const Target& target, const TensorInfo& src, int axis, const Resampling& how,
                SourceLocation location) {
  axis = resolve_axis(src, axis, location);
  const float scale = how.scale.value_or(1);
  check(
      scale >= 0x1p-12F && scale <= 0x1p12F, location,
      "a scale lies from 1/4096 to 4096, and not at {}; leave it out for the ratio of the lengths",
      scale);
  constexpr std::array names{"nearest", "linear", "cubic"};
  const auto write = [info = any_sizes(src.type, rank_in(src)), axis, how,
                      wide = target.has_i64 ? i64 : index](Blocks blocks) {
    return write_resample(info, axis, how, wide, blocks);
  };
  return make_recipe(
      fmt::format("{}{}_axis{}", name_with("resample", names, how.interpolation, location),
                  how.antialias ? "_antialias" : "", axis),
      streaming_blocks(target, src), write, location, {&Blocks::k});
}

}  // namespace tw::kernels
