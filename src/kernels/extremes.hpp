#pragma once

#include <limits>

#include "kernels/recipes.hpp"

/// The language's `min` and `max` ignore a NaN. These give it, as NumPy, PyTorch and ONNX do.
namespace tw::kernels {

inline constexpr float infinity = std::numeric_limits<float>::infinity();

[[nodiscard]] inline Value minimum(const Value& a, const Value& b) {
  return is_float_type(a.type()) ? select(isnan(a) | (a < b), a, b) : min(a, b);
}
[[nodiscard]] inline Value maximum(const Value& a, const Value& b) {
  return is_float_type(a.type()) ? select(isnan(a) | (a > b), a, b) : max(a, b);
}

}  // namespace tw::kernels
