#pragma once

#include <limits>

#include "kernels/recipes.hpp"

/// The language's `min` and `max` ignore a NaN. These give it, as NumPy, PyTorch and ONNX do.
namespace tw::kernels {

inline constexpr float infinity = std::numeric_limits<float>::infinity();

/// The greatest value of a type that has arithmetic, or of bool; or else the least.
[[nodiscard]] inline Scalar end_of(DataType type, bool is_upper) {
  if (is_float_type(type)) return is_upper ? infinity : -infinity;
  if (type == boolean) return is_upper;
  const std::uint64_t ones = ~std::uint64_t{0} >> (64 - bit_width_of(type));
  const bool is_signed = type == i8 || type == i16 || type == i32 || type == i64;
  if (!is_signed) return is_upper ? ones : 0;
  const auto greatest = static_cast<std::int64_t>(ones / 2);
  return is_upper ? greatest : -greatest - 1;
}

[[nodiscard]] inline Value minimum(const Value& a, const Value& b) {
  return is_float_type(a.type()) ? select(isnan(a) | (a < b), a, b) : min(a, b);
}
[[nodiscard]] inline Value maximum(const Value& a, const Value& b) {
  return is_float_type(a.type()) ? select(isnan(a) | (a > b), a, b) : max(a, b);
}

}  // namespace tw::kernels
