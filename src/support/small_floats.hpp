#pragma once

#include <cstdint>
#include <optional>

#include "support/scalars.hpp"

namespace tw {

/// A float of at most 8 bits. Its code is a sign, if it has one, and then a magnitude: a biased
/// exponent and a fraction. Conversions on the host and on devices both follow from these rows.
struct SmallFloat {
  DataType type;
  int fraction_bits;
  int bias;
  std::uint32_t sign;     ///< The sign bit, or 0.
  std::uint32_t largest;  ///< The magnitude of the largest finite value. Greater ones are special.
  std::optional<std::uint32_t> infinity{};
  /// The code that a NaN becomes. If that is `sign`, the format has no negative zero.
  std::optional<std::uint32_t> nan{};

  /// A format that is only an exponent has neither zero nor denormals.
  [[nodiscard]] bool has_zero() const { return fraction_bits > 0; }
  [[nodiscard]] bool has_negative_zero() const { return sign != 0 && nan != sign; }
  /// What a magnitude past `largest` becomes, unless the cast saturates.
  [[nodiscard]] std::uint32_t overflow() const { return infinity.value_or(nan.value_or(largest)); }

  [[nodiscard]] double decode(std::uint32_t code) const;
  [[nodiscard]] std::uint32_t encode(double value, Conversion how) const;
};

[[nodiscard]] const SmallFloat& small_float(DataType type);

}  // namespace tw
