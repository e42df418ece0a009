#include "support/scalars.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "support/small_floats.hpp"
#include "support/types.hpp"

namespace tw {
namespace {

constexpr std::uint64_t low_bits(int count) {
  return count < 64 ? (std::uint64_t{1} << count) - 1 : ~std::uint64_t{0};
}

/// A binary interchange format: a sign, a biased exponent and a fraction.
struct FloatFormat {
  int exponent_bits;
  int fraction_bits;

  [[nodiscard]] constexpr int least_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  [[nodiscard]] constexpr std::uint64_t sign(bool negative) const {
    return negative ? std::uint64_t{1} << (exponent_bits + fraction_bits) : 0;
  }
  [[nodiscard]] constexpr std::uint64_t infinity() const {
    return low_bits(exponent_bits) << fraction_bits;
  }
  [[nodiscard]] constexpr std::uint64_t quiet_nan() const {
    return infinity() | (std::uint64_t{1} << (fraction_bits - 1));
  }
};

constexpr FloatFormat format_of(DataType type) {
  switch (type) {
    case f16: return {5, 10};
    case bf16: return {8, 7};
    case f32: return {8, 23};
    default: return {11, 52};
  }
}

/// A finite number, exactly: `magnitude` times two to the power of `exponent`.
struct Exact {
  bool negative;
  std::uint64_t magnitude;
  int exponent;
};

bool is_negative_integer(Scalar value) {
  return is_signed_integer(value.type()) && as_int(value) < 0;
}

Exact exact_of(Scalar value) {
  if (!is_float(value.type())) {
    const bool negative = is_negative_integer(value);
    return {negative, negative ? 0 - value.bits() : value.bits(), 0};
  }
  const FloatFormat format = format_of(value.type());
  const std::uint64_t fraction = value.bits() & low_bits(format.fraction_bits);
  const auto biased = static_cast<int>((value.bits() & format.infinity()) >> format.fraction_bits);
  const std::uint64_t leading_one = biased == 0 ? 0 : std::uint64_t{1} << format.fraction_bits;
  return {(value.bits() & format.sign(true)) != 0, leading_one | fraction,
          format.least_exponent() + std::max(biased - 1, 0) - format.fraction_bits};
}

bool is_nearest(Rounding rounding) {
  return rounding == Rounding::standard || rounding == Rounding::nearest_even;
}

bool is_away_from_zero(Rounding rounding, bool negative) {
  return rounding == (negative ? Rounding::down : Rounding::up);
}

/// The magnitude as a whole number of units of two to the power of `exponent`, which must fit.
std::uint64_t round_to_units(Exact value, int exponent, Rounding rounding) {
  const int shift = exponent - value.exponent;
  if (shift <= 0) return value.magnitude << -shift;
  const std::uint64_t kept = shift < 64 ? value.magnitude >> shift : 0;
  const std::uint64_t rest = value.magnitude & low_bits(shift);
  bool grows = rest != 0 && is_away_from_zero(rounding, value.negative);
  if (is_nearest(rounding) && shift <= 64) {
    const std::uint64_t half = std::uint64_t{1} << (shift - 1);
    grows = rest > half || (rest == half && kept % 2 == 1);
  }
  return grows ? kept + 1 : kept;
}

int width_of(std::uint64_t magnitude) { return 64 - std::countl_zero(magnitude); }

std::uint64_t encode(Exact value, FloatFormat format, Rounding rounding) {
  const std::uint64_t sign = format.sign(value.negative);
  if (value.magnitude == 0) return sign;
  const int exponent =
      std::max(value.exponent + width_of(value.magnitude) - 1, format.least_exponent());
  // The leading one, and any carry out of the fraction, add themselves to the exponent field.
  const std::uint64_t bits =
      (static_cast<std::uint64_t>(exponent - format.least_exponent()) << format.fraction_bits) +
      round_to_units(value, exponent - format.fraction_bits, rounding);
  if (bits < format.infinity()) return sign | bits;
  const bool overflows = is_nearest(rounding) || is_away_from_zero(rounding, value.negative);
  return sign | (overflows ? format.infinity() : format.infinity() - 1);
}

Scalar to_float(Scalar value, DataType type, Rounding rounding) {
  const FloatFormat format = format_of(type);
  const Exact exact = exact_of(value);
  if (is_float(value.type())) {
    const FloatFormat from = format_of(value.type());
    const std::uint64_t magnitude = value.bits() & ~from.sign(true);
    if (magnitude >= from.infinity()) {
      const bool is_nan = magnitude > from.infinity();
      return Scalar::from_bits(
          type, format.sign(exact.negative) | (is_nan ? format.quiet_nan() : format.infinity()));
    }
  }
  return Scalar::from_bits(type, encode(exact, format, rounding));
}

/// The integer of `type` that is nearest to a whole number.
Scalar saturate(bool negative, std::uint64_t magnitude, DataType type) {
  if (!negative) return Scalar::from_bits(type, std::min(magnitude, highest_of(type).bits()));
  return Scalar::from_bits(type, 0 - std::min(magnitude, 0 - lowest_of(type).bits()));
}

Scalar float_to_integer(Scalar value, DataType type, Rounding rounding) {
  const double number = as_double(value);
  if (std::isnan(number)) return Scalar::from_bits(type, 0);
  if (std::abs(number) >= 0x1p64) return number < 0 ? lowest_of(type) : highest_of(type);
  if (rounding == Rounding::standard) rounding = Rounding::toward_zero;
  const Exact exact = exact_of(value);
  return saturate(exact.negative, round_to_units(exact, 0, rounding), type);
}

Scalar to_small_float(Scalar value, DataType type, Conversion how) {
  // An integer of 64 bits is rounded twice, and the first rounding must not make a tie of it.
  const Rounding first = is_nearest(how.rounding) ? Rounding::toward_zero : how.rounding;
  const double number = as_double(convert(value, f64, {.rounding = first}));
  return Scalar::from_bits(type, small_float(type).encode(number, how));
}

float float_of(Scalar value) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(convert(value, f32).bits()));
}

}  // namespace

Scalar Scalar::from_bits(DataType type, std::uint64_t bits) {
  const int spare = 64 - bit_width_of(type);
  Scalar result{(bits << spare) >> spare};
  result.type_ = type;
  if (type == boolean) {
    result.bits_ = result.bits_ != 0 ? 1 : 0;
  } else if (is_signed_integer(type)) {
    result.bits_ = static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << spare) >> spare);
  }
  return result;
}

// Users convert whole tensors with these four, so they do not take the general way of `convert`.

Half::Half(float value) {
  const std::uint32_t sign = std::bit_cast<std::uint32_t>(value) >> 16 & 0x8000;
  const float magnitude = std::abs(value);
  if (magnitude < 0x1p-14F) {
    // Beside 0.5 an f32 has just the precision of a denormal f16, so the addition rounds.
    bits =
        static_cast<std::uint16_t>(sign | (std::bit_cast<std::uint32_t>(magnitude + 0.5F) & 0x7ff));
  } else if (magnitude < 65520) {
    const std::uint32_t rebiased = std::bit_cast<std::uint32_t>(magnitude) - (112U << 23);
    bits = static_cast<std::uint16_t>(sign | (rebiased + 0xfff + (rebiased >> 13 & 1)) >> 13);
  } else {
    bits = static_cast<std::uint16_t>(convert(value, f16).bits());
  }
}

Half::operator float() const {
  const std::uint32_t exponent = bits & 0x7c00U;
  if (exponent == 0 || exponent == 0x7c00) return float_of(*this);
  return std::bit_cast<float>((bits & 0x8000U) << 16 | (((bits & 0x7fffU) << 13) + (112U << 23)));
}

BFloat16::BFloat16(float value) {
  const auto wide = std::bit_cast<std::uint32_t>(value);
  bits = static_cast<std::uint16_t>(std::isnan(value) ? convert(value, bf16).bits()
                                                      : (wide + 0x7fff + (wide >> 16 & 1)) >> 16);
}

BFloat16::operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

Scalar convert(Scalar value, DataType type, Conversion how) {
  const bool from_float = is_float(value.type());
  if (value.type() == type) return value;
  if (is_small_float(value.type()))
    return convert(small_float(value.type()).decode(value.bits()), type, how);
  if (is_small_float(type)) return to_small_float(value, type, how);
  if (type == boolean) return from_float ? as_double(value) != 0 : value.bits() != 0;
  if (is_float(type)) return to_float(value, type, how.rounding);
  if (from_float) return float_to_integer(value, type, how.rounding);
  if (!how.saturate) return Scalar::from_bits(type, value.bits());
  const Exact exact = exact_of(value);
  return saturate(exact.negative, exact.magnitude, type);
}

std::optional<Scalar> adopt(Scalar literal, DataType type) {
  const Scalar result = convert(literal, type, {.saturate = true});
  const bool from_float = is_float(literal.type());
  bool fits = false;
  if (is_small_float(type)) {
    // Only a value within the type's range has a neighbour on both sides.
    const double below = as_double(convert(literal, type, {.rounding = Rounding::down}));
    const double above = as_double(convert(literal, type, {.rounding = Rounding::up}));
    const double number = as_double(literal);
    const bool is_between = below <= number && number <= above && std::isfinite(above - below);
    const bool is_same = below == number || (std::isnan(below) && std::isnan(number));
    if (is_same) return convert(literal, type);
    fits = from_float && is_between;
  } else if (from_float && is_float(type)) {
    fits = std::isinf(as_double(result)) == std::isinf(as_double(literal));
  } else if (from_float) {
    // Toward zero, or the greatest i64 would come back as the 2^63 that saturated to it.
    fits =
        as_double(convert(result, f64, {.rounding = Rounding::toward_zero})) == as_double(literal);
  } else if (is_float(type)) {
    fits = convert(literal, type, {.rounding = Rounding::up}) ==
           convert(literal, type, {.rounding = Rounding::down});
  } else {
    fits = result.bits() == literal.bits();
  }
  return fits ? std::optional{result} : std::nullopt;
}

Scalar lowest_of(DataType type) {
  if (is_small_float(type)) {
    const std::uint32_t sign = small_float(type).sign;
    return Scalar::from_bits(type, sign == 0 ? 0 : sign | highest_of(type).bits());
  }
  if (is_float(type)) return convert(-std::numeric_limits<double>::infinity(), type);
  return Scalar::from_bits(type, is_signed_integer(type) ? ~highest_of(type).bits() : 0);
}

Scalar highest_of(DataType type) {
  if (is_small_float(type))
    return Scalar::from_bits(type, small_float(type).infinity.value_or(small_float(type).largest));
  if (is_float(type)) return Scalar::from_bits(type, format_of(type).infinity());
  return Scalar::from_bits(type, low_bits(bit_width_of(type) - (is_signed_integer(type) ? 1 : 0)));
}

double as_double(Scalar value) {
  if (value.type() == f32) return std::bit_cast<float>(static_cast<std::uint32_t>(value.bits()));
  return std::bit_cast<double>(convert(value, f64).bits());
}

std::string to_string(Scalar value) {
  const DataType type = value.type();
  if (type == boolean) return value.bits() != 0 ? "true" : "false";
  if (is_unsigned(type)) return fmt::to_string(value.bits());
  if (is_integer(type)) return fmt::to_string(as_int(value));
  if (std::isnan(as_double(value))) return "nan";
  // A 16-bit float takes the digits of an f32, so that its text is right as either type.
  return type == f64 ? fmt::to_string(as_double(value)) : fmt::to_string(float_of(value));
}

}  // namespace tw
