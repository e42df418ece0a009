#include "lower/legalise/formulas.hpp"

#include <limits>
#include <numbers>

namespace tw::passes {
namespace {

using ir::Opcode;
using ir::Term;

/// Unqualified names here are of terms.
namespace rare {

using std::numbers::ln2;
using std::numbers::pi;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
/// From here on, 1 is lost beside the square of a number.
constexpr double large = 0x1p12;

Term exp(const Term& x) { return x.then(Opcode::exp); }
Term log(const Term& x) { return x.then(Opcode::log); }
Term is_nan(const Term& x) { return x.then(Opcode::is_nan); }

Term expm1(const Term& x) {
  const Term series = polynomial(
      x, {1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880});
  return (abs(x) < 0.7).choose(copy_sign(x + x * x * series, x), exp(x) - 1);
}

/// Near zero it is twice the inverse hyperbolic tangent of `s`.
Term log1p(const Term& x) {
  const Term s = x / (x + 2);
  const Term rest =
      s * s * polynomial(s * s, {2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13, 2. / 15});
  return (abs(x - 0.25) < 0.75).choose(copy_sign(x - s * (x - rest), x), log(x + 1));
}

/// (exp(a) + sign * exp(-a)) / 2, which is finite for longer than exp(a).
Term mean_of_exponentials(const Term& a, double sign) {
  const Term is_large = a > 80;
  const Term power = exp(is_large.choose(a * 0.5, a));
  return is_large.choose(power * 0.5 * power, power * 0.5 + 0.5 * sign / power);
}

Term sinh(const Term& x) {
  const Term a = abs(x);
  const Term series = polynomial(a * a, {1. / 6, 1. / 120, 1. / 5040, 1. / 362880, 1. / 39916800});
  return copy_sign((a < 1).choose(a + a * (a * a) * series, mean_of_exponentials(a, -1)), x);
}

Term asinh(const Term& x) {
  const Term a = abs(x);
  const Term moderate = log1p(a + a * a / (sqrt(a * a + 1) + 1));
  return copy_sign((a > large).choose(log(a) + ln2, moderate), x);
}

Term acosh(const Term& x) {
  const Term excess = x - 1;
  const Term moderate = log1p(excess + sqrt(excess * (x + 1)));
  return (x < 1).choose(not_a_number, (x > large).choose(log(x) + ln2, moderate));
}

Term atanh(const Term& x) {
  const Term a = abs(x);
  return (a > 1).choose(not_a_number, copy_sign(log1p(a * 2 / (1 - a)) * 0.5, x));
}

/// The angle is brought into the first octant, where a minimax polynomial gives it.
Term atan2(const Term& y, const Term& x) {
  const Term low = min(abs(x), abs(y));
  const Term high = max(abs(x), abs(y));
  const Term slope = (high == 0).choose(0, (low == infinity).choose(1, low / high));
  const Term series = polynomial(
      slope * slope, {-0.333333313, 0.199997559, -0.142789081, 0.110363916, -0.0866694078,
                      0.0627118424, -0.0361155644, 0.0136557203, -0.00242351391});
  const Term in_octant = slope + slope * (slope * slope) * series;
  const Term in_quadrant = (abs(y) > abs(x)).choose(pi / 2 - in_octant, in_octant);
  const Term angle = (x.as(i32) < 0).choose(pi - in_quadrant, in_quadrant);
  return (is_nan(x) | is_nan(y)).choose(not_a_number, copy_sign(angle, y));
}

Term other_leg(const Term& x) { return sqrt((1 - x) * (x + 1)); }

/// A guess, and one step of Newton's.
Term cbrt(const Term& x) {
  const Term a = abs(x);
  const Term guess = (a.then(Opcode::log2) * (1. / 3)).then(Opcode::exp2);
  const Term root = guess + (a / (guess * guess) - guess) * (1. / 3);
  return ((a == 0) | (a == infinity)).choose(x, copy_sign(root, x));
}

/// Minimax polynomials: of erf(x) / x in the square of x up to 1, and of log2(1 - erf(x)) up to 4.
Term erf(const Term& x) {
  const Term near = x * polynomial(x * x, {1.1283791, -0.37612325, 0.1128018, -0.026711298,
                                           0.0049175355, -0.0005631352});
  const Term tail = polynomial(min(abs(x), 4), {-0.003855393, -1.6121194, -0.9442332, -0.12786832,
                                                0.02131899, -0.0016595243});
  // A NaN fails the comparison, and comes out of the polynomial.
  return (abs(x) >= 1).choose(copy_sign(1 - tail.then(Opcode::exp2), x), near);
}

/// (1 + 2a) exp(a^2) erfc(a) is nearly constant. Half of the bits of a have an exact square.
Term erfc(const Term& x) {
  const Term a = min(abs(x), 10.1);
  const Term scaled =
      polynomial((a - 2) / (a + 2),
                 {1.27697837, -0.0927639827, -0.16603142, 0.164055347, -0.0542043, -0.00805987604,
                  0.00863168482, 0.00131352537, -0.00122993079, -0.000400579593});
  const Term head = (a.as(u32) & 0xfffff000).as(f32);
  const Term tail = scaled / (a * 2 + 1) * exp((head - a) * (head + a)) * exp(-(head * head));
  return is_nan(x).choose(x, (x < 0).choose(2 - tail, tail));
}

/// The gamma function of a positive number is that of `z`, where Stirling's series holds, over
/// `steps`.
struct Stirling {
  explicit Stirling(const Term& a)
      : z{(a < 8).choose(a + 8, a)},
        steps{(a < 8).choose(
            a * (a + 1) * (a + 2) * (a + 3) * (a + 4) * (a + 5) * (a + 6) * (a + 7), 1)},
        correction{polynomial(1 / (z * z), {1. / 12, -1. / 360, 1. / 1260}) / z} {}

  Term z;
  Term steps;
  Term correction;
};

/// A negative number is reflected.
Term tgamma(const Term& x) {
  constexpr double root_of_two_pi = 2.5066282746310002;
  const auto [z, steps, correction] = Stirling{min(abs(x), 42)};
  // In two factors, of which neither overflows before the result does.
  const Term first{Opcode::pow, {z, z * 0.5 - 0.25}};
  const Term second = first * exp(-z) * (exp(correction) * root_of_two_pi) / steps;
  const Term reflected = pi / (sin_pi(x) * (abs(x) * second)) / first;
  const Term negative = (x == floor(x)).choose(not_a_number, reflected);
  return (x == 0).choose(copy_sign(Term{infinity}, x),
                         (x > 0).choose(first * second, is_nan(x).choose(x, negative)));
}

Term lgamma(const Term& x) {
  constexpr double log_of_root_of_two_pi = 0.9189385332046728;
  const Term a = abs(x);
  const auto [z, steps, correction] = Stirling{a};
  const Term positive =
      (z - 0.5) * (log(z) - 1) + (correction + (log_of_root_of_two_pi - 0.5)) - log(steps);
  const Term reflected = log(pi / abs(sin_pi(x))) - log(a) - positive;
  const Term is_pole = (a == infinity) | (x == -floor(a));
  return is_pole.choose(infinity, (x < 0).choose(reflected, positive));
}

/// Sums the bits of ever longer fields.
Term popcount(const Term& x, int bits) {
  const std::uint64_t ones = ~std::uint64_t{0} >> (64 - bits);
  const Term pairs = x - (x >> 1 & ones / 3);
  const Term nibbles = (pairs & ones / 5) + (pairs >> 2 & ones / 5);
  return ((nibbles + (nibbles >> 4)) & ones / 17) * (ones / 255) >> (bits - 8);
}

Term clz(Term x, int bits) {
  for (int distance = 1; distance < bits; distance *= 2) x = x | x >> distance;
  return popcount(~x, bits);
}

}  // namespace rare
}  // namespace

std::optional<Term> formula_of_rare_function(const ir::Op& op) {
  if (op.category() != ir::Category::elementwise) return {};
  const Term x = Term::of(op.operands.front());
  const Term y = Term::of(op.operands.back());
  const int bits = bit_width_of(op.type.element);
  switch (op.code) {
    case Opcode::tan: return x.then(Opcode::sin) / x.then(Opcode::cos);
    case Opcode::asin: return rare::atan2(x, rare::other_leg(x));
    case Opcode::acos: return rare::atan2(rare::other_leg(x), x);
    case Opcode::atan: return rare::atan2(x, 1.0F);
    case Opcode::atan2: return rare::atan2(x, y);
    case Opcode::sinh: return rare::sinh(x);
    case Opcode::cosh: return rare::mean_of_exponentials(abs(x), 1);
    case Opcode::asinh: return rare::asinh(x);
    case Opcode::acosh: return rare::acosh(x);
    case Opcode::atanh: return rare::atanh(x);
    case Opcode::expm1: return rare::expm1(x);
    case Opcode::log1p: return rare::log1p(x);
    case Opcode::cbrt: return rare::cbrt(x);
    case Opcode::erf: return rare::erf(x);
    case Opcode::erfc: return rare::erfc(x);
    case Opcode::tgamma: return rare::tgamma(x);
    case Opcode::lgamma: return rare::lgamma(x);
    case Opcode::popcount: return rare::popcount(x, bits);
    case Opcode::clz: return rare::clz(x, bits);
    case Opcode::mul_hi: return upper_product(x, y, bits);
    default: return {};
  }
}

}  // namespace tw::passes
