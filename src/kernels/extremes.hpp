#pragma once

#include <limits>

#include "kernels/recipes.hpp"

/// The language's `min` and `max` ignore a NaN. These give it, as NumPy, PyTorch and ONNX do.
namespace tw::kernels {

inline constexpr float infinity = std::numeric_limits<float>::infinity();

/// `result`, except where `x` is NaN.
[[nodiscard]] inline Value keeping_nan(const Value& x, const Value& result) {
  return is_float_type(x.type()) ? select(isnan(x), x, result) : result;
}

[[nodiscard]] inline Value minimum(const Value& a, const Value& b) {
  return is_float_type(a.type()) ? select(isnan(a) | (a < b), a, b) : min(a, b);
}
[[nodiscard]] inline Value maximum(const Value& a, const Value& b) {
  return is_float_type(a.type()) ? select(isnan(a) | (a > b), a, b) : max(a, b);
}

/// `extremes`, which were taken along `axis` of the floats `x`, but NaN for each line that has one.
[[nodiscard]] inline Value keeping_nan(const Value& x, int axis, const Value& extremes) {
  return select(reduce_max(cast(isnan(x), i32), axis) > 0, std::numeric_limits<float>::quiet_NaN(),
                extremes);
}

}  // namespace tw::kernels
