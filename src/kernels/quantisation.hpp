#pragma once

#include "kernels/recipes.hpp"

/// Symmetric quantisation of f32, for the kernels that do it on the way.
namespace tw::kernels {

/// The bits of the largest magnitude in each row. As an integer, a NaN is larger than all else.
[[nodiscard]] Value largest_bits(const Value& rows);

/// The scale at which the magnitude with these bits is the largest value of `codes`. It is never 0.
[[nodiscard]] Value scale_for(const Value& largest, DataType codes);

/// The nearest codes.
[[nodiscard]] Value codes_for(const Value& values, const Value& scales, DataType codes);

}  // namespace tw::kernels
