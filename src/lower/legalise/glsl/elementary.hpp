#pragma once

#include "ir/term.hpp"

/// Functions of f32 within the language's error bounds, from what GLSL defines: sums, products,
/// quotients and bits. None needs a fused multiply-add.
namespace tw::passes::elementary {

using ir::Term;

/// By its bits, since a driver may take it that no float is one.
[[nodiscard]] Term is_nan(const Term& x);
[[nodiscard]] Term round(const Term& x);
/// GLSL's own may be zero if the divisor is above 2 to the power of 126.
[[nodiscard]] Term divide(const Term& x, const Term& y);
/// Rounded once, unless an operand or the result is denormal.
[[nodiscard]] Term fma(const Term& x, const Term& y, const Term& z);
[[nodiscard]] Term exp(const Term& x);
[[nodiscard]] Term exp2(const Term& x);
[[nodiscard]] Term log(const Term& x);
[[nodiscard]] Term log2(const Term& x);
[[nodiscard]] Term pow(const Term& x, const Term& y);
[[nodiscard]] Term tanh(const Term& x);
[[nodiscard]] Term sin(const Term& x);
[[nodiscard]] Term cos(const Term& x);

}  // namespace tw::passes::elementary
