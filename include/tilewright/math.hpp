#pragma once

#include <array>
#include <utility>

#include "tilewright/value.hpp"

/// Functions of each element. docs/math.md gives their error bounds.
namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

// These take floats.

///@{
/// As in C, special cases included.
[[nodiscard]] Value fma(const Operand& a, const Operand& b, const Operand& c);
[[nodiscard]] Value pow(const Operand& base, const Operand& exponent);
[[nodiscard]] Value exp(const Operand& x);
[[nodiscard]] Value exp2(const Operand& x);
[[nodiscard]] Value exp10(const Operand& x);
[[nodiscard]] Value expm1(const Operand& x);
[[nodiscard]] Value log(const Operand& x);
[[nodiscard]] Value log2(const Operand& x);
[[nodiscard]] Value log10(const Operand& x);
[[nodiscard]] Value log1p(const Operand& x);
[[nodiscard]] Value sqrt(const Operand& x);
[[nodiscard]] Value cbrt(const Operand& x);
[[nodiscard]] Value hypot(const Operand& x, const Operand& y);
[[nodiscard]] Value sin(const Operand& x);
[[nodiscard]] Value cos(const Operand& x);
[[nodiscard]] Value tan(const Operand& x);
[[nodiscard]] Value asin(const Operand& x);
[[nodiscard]] Value acos(const Operand& x);
[[nodiscard]] Value atan(const Operand& x);
[[nodiscard]] Value atan2(const Operand& y, const Operand& x);
[[nodiscard]] Value sinpi(const Operand& x);
[[nodiscard]] Value cospi(const Operand& x);
[[nodiscard]] Value sinh(const Operand& x);
[[nodiscard]] Value cosh(const Operand& x);
[[nodiscard]] Value tanh(const Operand& x);
[[nodiscard]] Value asinh(const Operand& x);
[[nodiscard]] Value acosh(const Operand& x);
[[nodiscard]] Value atanh(const Operand& x);
[[nodiscard]] Value erf(const Operand& x);
[[nodiscard]] Value erfc(const Operand& x);
[[nodiscard]] Value tgamma(const Operand& x);
[[nodiscard]] Value lgamma(const Operand& x);
[[nodiscard]] Value floor(const Operand& x);
[[nodiscard]] Value ceil(const Operand& x);
[[nodiscard]] Value trunc(const Operand& x);
[[nodiscard]] Value remainder(const Operand& x, const Operand& y);
[[nodiscard]] Value copysign(const Operand& magnitude, const Operand& sign);
[[nodiscard]] Value nextafter(const Operand& from, const Operand& toward);
///@}
[[nodiscard]] Value rsqrt(const Operand& x);  ///< 1 / sqrt(x).
[[nodiscard]] Value round(const Operand& x);  ///< Halves go away from zero.
[[nodiscard]] Value rint(const Operand& x);   ///< Halves go to the even neighbour.
[[nodiscard]] Value fract(const Operand& x);  ///< x - floor(x), which stays below 1.
/// `x` times 2 to the power of an integer.
[[nodiscard]] Value ldexp(const Operand& x, const Operand& exponent);
/// The operands of `ldexp` that give `x`: a fraction from 0.5 up to 1, and an i32.
[[nodiscard]] std::pair<Value, Value> frexp(const Operand& x);

///@{
/// These give bool.
[[nodiscard]] Value isnan(const Operand& x);
[[nodiscard]] Value isinf(const Operand& x);
[[nodiscard]] Value isfinite(const Operand& x);
[[nodiscard]] Value signbit(const Operand& x);
///@}
/// -1, 0 or 1, and NaN for NaN. It also takes integers.
[[nodiscard]] Value sign(const Operand& x);
/// `a` where `t` is 0, `b` where it is 1, and the straight line through those.
[[nodiscard]] Value mix(const Operand& a, const Operand& b, const Operand& t);
/// 0 up to `low`, 1 from `high` on, and a cubic between them.
[[nodiscard]] Value smoothstep(const Operand& low, const Operand& high, const Operand& x);

[[nodiscard]] Value sigmoid(const Operand& x);    ///< 1 / (1 + exp(-x)).
[[nodiscard]] Value gelu(const Operand& x);       ///< The exact form, with erf.
[[nodiscard]] Value gelu_tanh(const Operand& x);  ///< The approximation with tanh.

// These take integers of a fixed width, and are exact.

///@{
/// The number of ones, and of the zeros above the highest one and below the lowest, in `x`'s type.
[[nodiscard]] Value popcount(const Operand& x);
[[nodiscard]] Value clz(const Operand& x);
[[nodiscard]] Value ctz(const Operand& x);
///@}
/// Shifts left, and brings the bits that leave in from the right. The count is modulo the width.
[[nodiscard]] Value rotate(const Operand& x, const Operand& count);
/// The upper half of the whole product.
[[nodiscard]] Value mul_hi(const Operand& a, const Operand& b);
/// The whole product, in the type of twice the width.
[[nodiscard]] Value mul_wide(const Operand& a, const Operand& b);
///@{
/// These give the nearest value in range.
[[nodiscard]] Value add_sat(const Operand& a, const Operand& b);
[[nodiscard]] Value sub_sat(const Operand& a, const Operand& b);
///@}
///@{
/// Half of the sum, which does not overflow: rounded down, and up.
[[nodiscard]] Value hadd(const Operand& a, const Operand& b);
[[nodiscard]] Value rhadd(const Operand& a, const Operand& b);
///@}
/// The distance between the two, in the unsigned type of their width.
[[nodiscard]] Value abs_diff(const Operand& a, const Operand& b);

// Random numbers. They are functions of their arguments, and so the same on every device.

/// Philox4x32-10: four random words for each counter and key, which are u32.
[[nodiscard]] std::array<Value, 4> philox(const std::array<Operand, 4>& counter,
                                          const std::array<Operand, 2>& key);
///@{
/// Element `position` of the sequence that `seed` names. Both are integers. They give f32: a
/// multiple of 2^-24 from 0 up to 1, and a sample of the standard normal distribution.
[[nodiscard]] Value random_uniform(const Operand& seed, const Operand& position);
[[nodiscard]] Value random_normal(const Operand& seed, const Operand& position);
///@}

TILEWRIGHT_END_PUBLIC
}  // namespace tw
