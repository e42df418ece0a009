#include "lower/legalise/glsl/elementary.hpp"

#include <array>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <numbers>

namespace tw::passes::elementary {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr std::uint32_t sign_bit = 0x80000000;
constexpr std::uint32_t infinity_bits = 0x7f800000;
constexpr int fraction_bits = 23;
constexpr int bias = 127;

/// A number in two parts, the first so short that its product with another such is exact.
template <class Part>
struct Split {
  Part high;
  Part low;
};

/// With a first part that is a multiple of 2 to the power of `-bits`.
constexpr Split<double> split(double number, int bits) {
  const double high = static_cast<double>(static_cast<int>(number * (1 << bits))) / (1 << bits);
  return {high, number - high};
}

constexpr Split<double> ln2 = split(std::numbers::ln2, 12);
constexpr Split<double> log2e = split(std::numbers::log2e, 11);
constexpr Split<double> two_pi = split(2 * std::numbers::pi, 9);

/// Half of the significand.
Term high_part(const Term& x) { return (x.as(u32) & 0xfffff000).as(f32); }

Term sign_of(const Term& x) { return x.as(u32) & sign_bit; }
Term with_sign(const Term& magnitude, const Term& sign) {
  return (magnitude.as(u32) | sign).as(f32);
}

/// What it gives for a NaN is up to the driver.
Term limit(const Term& x, double bound) { return min(max(x, -bound), bound); }
Term nearest_whole(const Term& x) { return floor(x + 0.5); }

// Exponentials.

/// Past this power of two, every f32 is zero or infinite.
constexpr double widest_exponent = 160;

Term power_of_two(const Term& whole) { return ((whole + bias) << fraction_bits).as(f32); }

/// Taylor's series of `exp(r) - 1`, for `r` up to half of ln 2.
Term small_expm1(const Term& r) {
  return r + r * r * polynomial(r, {1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040});
}

/// `exp(r) * 2^n`, in two steps since that power may not be an f32.
Term scaled_exp(const Term& r, const Term& n) {
  const Term whole = n.to(i32);
  const Term half = whole >> 1;
  return (small_expm1(r) + 1) * power_of_two(half) * power_of_two(whole - half);
}

Term minus_ln2_times(const Term& x, const Term& n) { return (x - n * ln2.high) - n * ln2.low; }

// Exact sums and products.

/// `rounded + error` is the true result.
struct Exact {
  Term rounded;
  Term error;
};

/// Knuth's TwoSum.
Exact exact_sum(const Term& x, const Term& y) {
  const Term sum = x + y;
  const Term from_y = sum - x;
  return {sum, (x - (sum - from_y)) + (y - from_y)};
}

/// Dekker's product.
Exact exact_product(const Term& x, const Term& y) {
  const Term x_high = high_part(x);
  const Term y_high = high_part(y);
  const Term x_low = x - x_high;
  const Term y_low = y - y_high;
  const Term product = x * y;
  return {product,
          (((x_high * y_high - product) + x_high * y_low) + x_low * y_high) + x_low * y_low};
}

/// The odd neighbour of an inexact number, which a later rounding cannot take for a tie.
Term round_to_odd(const Exact& number) {
  const Term bits = number.rounded.as(u32);
  const Term is_too_large = (bits ^ number.error.as(u32)) >> 31;
  return (number.error == 0).choose(bits, (bits - is_too_large) | 1).as(f32);
}

Term exponent_of(const Term& x) { return ((x.as(i32) >> fraction_bits) & 0xff) - bias; }

/// From 1 up to 2, with the sign of `x`.
Term significand_of(const Term& x) {
  return ((x.as(u32) & ~infinity_bits) | (bias << fraction_bits)).as(f32);
}

// Logarithms.

/// `significand * 2^exponent`, with a significand between the square roots of a half and of two.
struct Scientific {
  Term significand;
  Term exponent;
};

Scientific to_scientific(const Term& positive) {
  constexpr int root_of_half_bits = 0x3f3504f3;
  const Term is_denormal = positive < std::numeric_limits<float>::min();
  const Term bits = is_denormal.choose(positive * (1 << fraction_bits), positive).as(i32);
  const Term exponent = (bits - root_of_half_bits) >> fraction_bits;
  return {(bits - (exponent << fraction_bits)).as(f32),
          (exponent - is_denormal.choose(fraction_bits, 0)).to(f32)};
}

/// The logarithm of `(1 + s) / (1 - s)` is `s` times the sum of 2 and this.
Term log_series(const Term& s) {
  const Term square = s * s;
  return square * polynomial(square, {2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11});
}

/// What the logarithm of `1 + f` falls short of `f`. It is small, and so is the quotient's error.
Term log_shortfall(const Term& f) {
  const Term s = f / (f + 2);
  return s * (f - log_series(s));
}

Term with_log_limits(const Term& x, const Term& result) {
  const Term is_special = x.as(u32) >= infinity_bits;
  const Term special = (x == infinity).choose(infinity, not_a_number);
  return (x == 0).choose(-infinity, is_special.choose(special, result));
}

/// To some 30 bits, since `pow` multiplies its error by up to 128.
Split<Term> precise_log2(const Term& positive) {
  const auto [m, exponent] = to_scientific(positive);
  const Term sum = m + 1;
  const Term sum_high = high_part(sum);
  const Term s_high = high_part((m - 1) / sum);
  const Term s_low = (((m - 1) - s_high * sum_high) - s_high * (m - (sum_high - 1))) / sum;
  const Term s = s_high + s_low;
  const Term head = s_high * (2 * log2e.high);
  const Term tail =
      s_high * (2 * log2e.low) + (s_low * 2 + s * log_series(s)) * std::numbers::log2e;
  const Term high = high_part(exponent + (head + tail));
  return {high, ((exponent - high) + head) + tail};
}

Term positive_pow(const Term& x, const Term& any_y) {
  // With a larger exponent, even the neighbours of 1 leave the range.
  const Term y = limit(any_y, 0x1p40);
  const auto [log_high, log_low] = precise_log2(x);
  const Term y_high = high_part(y);
  const Term high = y_high * log_high;
  const Term low = (y - y_high) * log_high + y * log_low;
  const Term n = nearest_whole(limit(high + low, widest_exponent));
  const Term ordinary = scaled_exp(limit((high - n) + low, 1) * std::numbers::ln2, n);
  const Term extreme = ((x == 0) == (y < 0)).choose(infinity, 0.0f);
  return ((x == 0) | (x == infinity)).choose(extreme, ordinary);
}

// Sine and cosine.

/// The fraction of `x / 2 pi`, as two words. Of the bits of `1 / 2 pi` only 96 can affect it, and
/// the exponent of `x` says which. `x` is at least a half.
Split<Term> fraction_of_turn(const Term& x) {
  constexpr std::array<std::uint32_t, 8> inverse{0,          0x28be60db, 0x9391054a, 0x7f09d5f4,
                                                 0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea};
  constexpr std::uint32_t leading_one = 1U << fraction_bits;
  const Term significand = (x.as(u32) & (leading_one - 1)) | leading_one;
  const Term start = (x.as(u32) >> fraction_bits) - (bias + fraction_bits - 32);
  const auto word = [&](std::size_t after) {
    Term found = inverse.at(after);
    for (std::size_t first = 1; first + 3 < inverse.size(); ++first)
      found = (start >= first * 32).choose(inverse.at(first + after), found);
    return found;
  };
  const std::array words{word(0), word(1), word(2), word(3)};
  const Term shift = start & 31;
  const auto window = [&](std::size_t at) {
    return (words.at(at) << shift) | (words.at(at + 1) >> 1 >> (31 - shift));
  };
  const Term middle = window(1);
  const Term from_below = upper_product(significand, window(2));
  const Term low = significand * middle + from_below;
  const Term carry = (low < from_below).choose(1U, 0U);
  return {significand * window(0) + upper_product(significand, middle) + carry, low};
}

/// The angle is so many right angles, and a rest of at most half of one.
struct Angle {
  Term quadrant;
  Term rest;
};

Angle reduce(const Term& magnitude) {
  const auto [high, low] = fraction_of_turn(magnitude);
  const Term quadrant = (high + (1U << 29)) >> 30;
  const Term excess = high - (quadrant << 30);
  // As a magnitude, so that the two words do not cancel.
  const Term complement = (excess.as(i32) >> 31).as(u32);
  const Term whole = excess ^ complement;
  const Term head = high_part(whole.to(f32));
  const Term tail = (whole - head.to(u32)).as(i32).to(f32) + (low ^ complement).to(f32) * 0x1p-32;
  const Term rest = head * two_pi.high + (head * two_pi.low + tail * (2 * std::numbers::pi));
  const Term is_small = magnitude < std::numbers::pi / 4;
  return {is_small.choose(0, quadrant),
          is_small.choose(magnitude, with_sign(rest * 0x1p-32, excess & sign_bit))};
}

/// The sine of `|x|` and some more right angles, negated if `sign` has its bit.
Term shifted_sine(const Term& x, std::uint32_t right_angles, const Term& sign) {
  const auto [first_quadrant, r] = reduce(abs(x));
  const Term quadrant = first_quadrant + right_angles;
  const Term z = r * r;
  const Term sine = r + r * z * polynomial(z, {-1. / 6, 1. / 120, -1. / 5040, 1. / 362880});
  const Term cosine = polynomial(z, {1, -1. / 2, 1. / 24, -1. / 720, 1. / 40320, -1. / 3628800});
  const Term bits = ((quadrant & 1) == 0).choose(sine, cosine).as(u32);
  const Term is_finite = (x.as(u32) & ~sign_bit) < infinity_bits;
  return is_finite.choose((bits ^ ((quadrant << 30) & sign_bit) ^ sign).as(f32), not_a_number);
}

}  // namespace

Term is_nan(const Term& x) { return (x.as(u32) & ~sign_bit) > infinity_bits; }

Term round(const Term& x) {
  const Term below = floor(abs(x));
  return with_sign((abs(x) - below >= 0.5).choose(below + 1, below), sign_of(x));
}

Term exp(const Term& x) {
  const Term bounded = limit(x, widest_exponent * std::numbers::ln2);
  const Term n = nearest_whole(bounded * std::numbers::log2e);
  return is_nan(x).choose(x, scaled_exp(minus_ln2_times(bounded, n), n));
}

Term exp2(const Term& x) {
  const Term bounded = limit(x, widest_exponent);
  const Term n = nearest_whole(bounded);
  return is_nan(x).choose(x, scaled_exp((bounded - n) * std::numbers::ln2, n));
}

Term log(const Term& x) {
  const auto [m, exponent] = to_scientific(x);
  const Term f = m - 1;
  return with_log_limits(x, exponent * ln2.high + (f - (log_shortfall(f) - exponent * ln2.low)));
}

Term log2(const Term& x) {
  const auto [m, exponent] = to_scientific(x);
  const Term f = m - 1;
  return with_log_limits(x, exponent + (f - log_shortfall(f)) * std::numbers::log2e);
}

Term pow(const Term& x, const Term& y) {
  const Term is_whole = floor(y) == y;
  const Term is_odd = is_whole & (floor(y * 0.5) != y * 0.5);
  const Term result = with_sign(positive_pow(abs(x), y), is_odd.choose(sign_of(x), 0));
  const Term is_complex = (x < 0) & (x != -infinity) & ~is_whole;
  const Term unless_one = (is_complex | is_nan(x) | is_nan(y)).choose(not_a_number, result);
  return ((x == 1) | (y == 0)).choose(1, unless_one);
}

Term divide(const Term& x, const Term& y) {
  const Term scale = (abs(y) > 0x1p126).choose(0.25F, 1.0F);
  return (x * scale) / (y * scale);
}

// Boldo and Melquiond's way, on significands so that nothing overflows.
Term fma(const Term& x, const Term& y, const Term& z) {
  // Further below the product only the addend's sign counts, and further above only the addend.
  constexpr int least_gap = -60;
  constexpr int widest_gap = 30;
  const Term x_exponent = exponent_of(x);
  const Term y_exponent = exponent_of(y);
  const Term z_exponent = exponent_of(z);
  const Term scale = x_exponent + y_exponent;
  const Term gap = z_exponent - scale;

  const Exact product = exact_product(significand_of(x), significand_of(y));
  const Exact sum =
      exact_sum(product.rounded, significand_of(z) * power_of_two(max(gap, least_gap)));
  const Term rounded = sum.rounded + round_to_odd(exact_sum(sum.error, product.error));
  const Term half = scale >> 1;
  const Term fused = rounded * power_of_two(half) * power_of_two(scale - half);

  const Term is_plain = (min(min(x_exponent, y_exponent), z_exponent) == -bias) |
                        (max(x_exponent, y_exponent) > bias);
  return is_plain.choose(x * y + z, ((gap > widest_gap) | (z_exponent > bias)).choose(z, fused));
}

Term tanh(const Term& x) {
  constexpr double saturation = 10;
  const Term twice = min(abs(x), saturation) * 2;
  const Term n = nearest_whole(twice * std::numbers::log2e);
  const Term scale = power_of_two(n.to(i32));
  const Term expm1 = scale * small_expm1(minus_ln2_times(twice, n)) + (scale - 1);
  return is_nan(x).choose(x, with_sign(expm1 / (expm1 + 2), sign_of(x)));
}

Term sin(const Term& x) { return shifted_sine(x, 0, sign_of(x)); }

Term cos(const Term& x) { return shifted_sine(x, 1, 0); }

}  // namespace tw::passes::elementary
