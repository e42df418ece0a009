#include "support/small_floats.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace tw {
namespace {

constexpr std::array<SmallFloat, 6> small_floats{{
    {f8e4m3, 3, 7, 0x80, 0x7e, {}, 0x7f},
    {f8e5m2, 2, 15, 0x80, 0x7b, 0x7c, 0x7e},
    {f8e4m3fnuz, 3, 8, 0x80, 0x7f, {}, 0x80},
    {f8e5m2fnuz, 2, 16, 0x80, 0x7f, {}, 0x80},
    {f8e8m0, 0, 127, 0, 0xfe, {}, 0xff},
    {f4e2m1, 1, 1, 0x8, 0x7, {}, {}},
}};

/// The value of a magnitude, as if the format had no special ones.
double value_of_magnitude(const SmallFloat& format, std::uint32_t magnitude) {
  const auto exponent = static_cast<int>(magnitude >> format.fraction_bits);
  const std::uint32_t one = 1U << format.fraction_bits;
  const bool is_denormal = exponent == 0 && format.has_zero();
  return std::ldexp(magnitude % one + (is_denormal ? 0 : one),
                    (is_denormal ? 1 : exponent) - format.bias - format.fraction_bits);
}

/// The greatest magnitude, up to one past the largest, whose value is at most `size`; or else 0.
std::uint32_t magnitude_below(const SmallFloat& format, double size) {
  std::uint32_t below = 0;
  for (std::uint32_t step = 0x80; step > 0; step /= 2) {
    if (below + step <= format.largest + 1 && value_of_magnitude(format, below + step) <= size)
      below += step;
  }
  return below;
}

}  // namespace

const SmallFloat& small_float(DataType type) {
  return *std::ranges::find(small_floats, type, &SmallFloat::type);
}

double SmallFloat::decode(std::uint32_t code) const {
  const std::uint32_t magnitude = code & ~sign;
  double size = value_of_magnitude(*this, magnitude);
  if (magnitude > largest || code == nan) size = std::numeric_limits<double>::quiet_NaN();
  if (magnitude == infinity) size = std::numeric_limits<double>::infinity();
  return (code & sign) != 0 ? -size : size;
}

std::uint32_t SmallFloat::encode(double value, Conversion how) const {
  const bool is_negative = std::signbit(value);
  const std::uint32_t own_sign = is_negative ? sign : 0;
  if (std::isnan(value) || (sign == 0 && value < 0)) return nan ? *nan | own_sign : 0;

  const double size = std::abs(value);
  std::uint32_t magnitude = magnitude_below(*this, size);
  const double low = value_of_magnitude(*this, magnitude);
  const double middle = (low + value_of_magnitude(*this, magnitude + 1)) / 2;
  const bool is_nearest =
      how.rounding == Rounding::standard || how.rounding == Rounding::nearest_even;
  const bool is_away = how.rounding == (is_negative ? Rounding::down : Rounding::up);
  // Without a fraction, every significand is the odd number 1.
  const bool is_odd = magnitude % 2 == 1 || fraction_bits == 0;
  if (is_nearest ? size > middle || (size == middle && is_odd) : is_away && size > low) ++magnitude;

  if (magnitude > largest) {
    const bool overflows = is_nearest || is_away || std::isinf(value);
    magnitude = overflows && !how.saturate ? overflow() : largest;
  }
  return magnitude == 0 && !has_negative_zero() ? 0 : magnitude | own_sign;
}

}  // namespace tw
