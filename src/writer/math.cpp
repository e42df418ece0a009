#include "tilewright/math.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "writer/formula.hpp"

namespace tw {
namespace {

using namespace writer;

Value function(Opcode code, Operands operands) {
  const Emitter emit{ir::info(code).name, operands};
  return emit.value(emit.apply(code, emit.use_together(operands)));
}

/// Halves are computed in f32, so that they are rounded only once.
struct OfFloats : Formula {
  OfFloats(std::string_view name, Operands given) : Formula{name, given} {
    if (!is_float(type) || is_low_bit(type)) emit.refuse("it takes floats, not {}", name_of(type));
  }

  [[nodiscard]] Term wide(int position) const { return (*this)[position].to(accumulator_of(type)); }
};

/// The fields of f32 or f64.
struct FloatFields {
  explicit FloatFields(DataType of) : type{accumulator_of(of)} {}

  [[nodiscard]] Term power_of_two(const Term& exponent) const {
    return ((exponent + bias).to(word) << fraction_bits).as(type);
  }

  DataType type;
  DataType word = signed_of_size(size_of(type));
  int fraction_bits = type == f32 ? 23 : 52;
  int bias = type == f32 ? 127 : 1023;
};

Term is_infinite(const Term& x) { return abs(x) == std::numeric_limits<double>::infinity(); }

/// x * Phi(x) is max(x, 0) - |x| * Phi(-|x|). The logarithm of that tail of the normal distribution
/// is smooth, so a minimax polynomial gives GELU within 4e-7 |x|: as good as by erf, which costs
/// three times as much and branches.
Term gelu_in_f32(const Term& x) {
  // Not `min`, which would lose a NaN.
  const Term distance = (abs(x) > 8).choose(8, abs(x));
  const Term log_tail = polynomial(distance, {-1.00000084, -1.15108314, -0.459276685, -0.0525380155,
                                              0.00738719994, -0.00051885844});
  return max(x, 0) - distance * log_tail.then(Opcode::exp2);
}

}  // namespace

Value fma(const Operand& a, const Operand& b, const Operand& c) {
  return function(Opcode::fma, {a, b, c});
}
Value pow(const Operand& base, const Operand& exponent) {
  return function(Opcode::pow, {base, exponent});
}
Value atan2(const Operand& y, const Operand& x) { return function(Opcode::atan2, {y, x}); }
Value exp(const Operand& x) { return function(Opcode::exp, {x}); }
Value exp2(const Operand& x) { return function(Opcode::exp2, {x}); }
Value expm1(const Operand& x) { return function(Opcode::expm1, {x}); }
Value log(const Operand& x) { return function(Opcode::log, {x}); }
Value log2(const Operand& x) { return function(Opcode::log2, {x}); }
Value log1p(const Operand& x) { return function(Opcode::log1p, {x}); }
Value sqrt(const Operand& x) { return function(Opcode::sqrt, {x}); }
Value rsqrt(const Operand& x) { return function(Opcode::rsqrt, {x}); }
Value cbrt(const Operand& x) { return function(Opcode::cbrt, {x}); }
Value sin(const Operand& x) { return function(Opcode::sin, {x}); }
Value cos(const Operand& x) { return function(Opcode::cos, {x}); }
Value tan(const Operand& x) { return function(Opcode::tan, {x}); }
Value asin(const Operand& x) { return function(Opcode::asin, {x}); }
Value acos(const Operand& x) { return function(Opcode::acos, {x}); }
Value atan(const Operand& x) { return function(Opcode::atan, {x}); }
Value sinh(const Operand& x) { return function(Opcode::sinh, {x}); }
Value cosh(const Operand& x) { return function(Opcode::cosh, {x}); }
Value tanh(const Operand& x) { return function(Opcode::tanh, {x}); }
Value asinh(const Operand& x) { return function(Opcode::asinh, {x}); }
Value acosh(const Operand& x) { return function(Opcode::acosh, {x}); }
Value atanh(const Operand& x) { return function(Opcode::atanh, {x}); }
Value erf(const Operand& x) { return function(Opcode::erf, {x}); }
Value erfc(const Operand& x) { return function(Opcode::erfc, {x}); }
Value tgamma(const Operand& x) { return function(Opcode::tgamma, {x}); }
Value lgamma(const Operand& x) { return function(Opcode::lgamma, {x}); }
Value floor(const Operand& x) { return function(Opcode::floor, {x}); }
Value ceil(const Operand& x) { return function(Opcode::ceil, {x}); }
Value round(const Operand& x) { return function(Opcode::round, {x}); }
Value rint(const Operand& x) { return function(Opcode::rint, {x}); }
Value isnan(const Operand& x) { return function(Opcode::is_nan, {x}); }

Value exp10(const Operand& x) {
  const OfFloats f{"exp10", {x}};
  return f.result({Opcode::pow, {10, f.wide(0)}});
}

Value log10(const Operand& x) {
  const OfFloats f{"log10", {x}};
  return f.result(f.wide(0).then(Opcode::log2) * (std::numbers::ln2 / std::numbers::ln10));
}

Value hypot(const Operand& x, const Operand& y) {
  const OfFloats f{"hypot", {x, y}};
  const Term a = abs(f.wide(0));
  const Term b = abs(f.wide(1));
  // Powers of two keep the squares in range, and round nothing.
  const double huge = f.type == f64 ? 0x1p500 : 0x1p60;
  const double step = f.type == f64 ? 0x1p600 : 0x1p90;
  const Term is_huge = max(a, b) > huge;
  const Term is_tiny = max(a, b) < 1 / huge;
  const auto scaled = [&](const Term& value, double factor) {
    return is_huge.choose(value * (1 / factor), is_tiny.choose(value * factor, value));
  };
  const Term p = scaled(a, step);
  const Term q = scaled(b, step);
  return f.result(
      (is_infinite(a) | is_infinite(b)).choose(max(a, b), scaled(sqrt(p * p + q * q), 1 / step)));
}

Value sinpi(const Operand& x) {
  const OfFloats f{"sinpi", {x}};
  return f.result(sin_pi(f.wide(0)));
}

Value cospi(const Operand& x) {
  const OfFloats f{"cospi", {x}};
  const Term turns = f.wide(0) * 0.5;
  return f.result(((0.25 - abs(turns - rint(turns))) * (2 * std::numbers::pi)).then(Opcode::sin));
}

Value trunc(const Operand& x) {
  const OfFloats f{"trunc", {x}};
  const Term a = f.wide(0);
  return f.result((a < 0).choose(a.then(Opcode::ceil), floor(a)));
}

Value fract(const Operand& x) {
  const OfFloats f{"fract", {x}};
  const Term part = f.wide(0) - floor(f.wide(0));
  const double below_one = as_double(Scalar::from_bits(f.type, convert(1, f.type).bits() - 1));
  return f.result((part > below_one).choose(below_one, part));
}

Value remainder(const Operand& x, const Operand& y) {
  const OfFloats f{"remainder", {x, y}};
  const Term divisor = abs(f.wide(1));
  // An even multiple goes first, so that a tie can tell the parity of the quotient.
  const Term rest = abs(f.wide(0)) % (divisor * 2);
  const Term once = rest - divisor;
  const Term nearest =
      (rest * 2 > divisor).choose((once * 2 >= divisor).choose(once - divisor, once), rest);
  return f.result(nearest *
                  copy_sign(Term{1}.to(accumulator_of(f.type)), f.wide(0), accumulator_of(f.type)));
}

Value copysign(const Operand& magnitude, const Operand& sign) {
  const OfFloats f{"copysign", {magnitude, sign}};
  return f.value(copy_sign(f[0], f[1], f.type));
}

Value nextafter(const Operand& from, const Operand& toward) {
  const OfFloats f{"nextafter", {from, toward}};
  // As integers, since a device may take denormals for zero.
  const DataType word = signed_of_size(size_of(f.type));
  const std::int64_t magnitudes = as_int(highest_of(word));
  const auto rank = [&](const Term& x) {
    return (x.as(word) < 0).choose(-(x.as(word) & magnitudes), x.as(word));
  };
  const Term own = rank(f[0]);
  const Term other = rank(f[1]);
  const Term next = (own < other).choose(own + 1, own - 1);
  const Term moved = copy_sign(abs(next).as(f.type), (own == 0).choose(f[1], f[0]), f.type);
  const Term is_unordered = f[0].then(Opcode::is_nan) | f[1].then(Opcode::is_nan);
  return f.value(is_unordered.choose(f[0] + f[1], (own == other).choose(f[1], moved)));
}

Value ldexp(const Operand& x, const Operand& exponent) {
  const OfFloats f{"ldexp", {x}};
  const Id given = f.emit.use(exponent);
  if (!is_integer(f.emit.element(given)))
    f.emit.refuse("the exponent must be an integer, not {}", name_of(f.emit.element(given)));
  const Shape shape = f.emit.common_shape({f.operands[0], given});
  const FloatFields fields{f.type};
  const int most = fields.bias - 1;
  const Id narrow = f.emit.builder().cast(given, i32, {.saturate = true});
  Term rest = min(max(Term::of(f.emit.fit(narrow, shape, "an exponent")), -3 * most), 3 * most);
  Term product = Term::of(f.emit.fit(f.operands[0], shape, "an operand")).to(fields.type);
  // In three normal factors. The largest is the last, so that only it can round a result that is
  // not zero.
  for (const int later : {2, 1, 0}) {
    const Term step = rest - min(max(rest, -later * most), later * most);
    product = product * fields.power_of_two(step);
    rest = rest - step;
  }
  return f.result(product);
}

std::pair<Value, Value> frexp(const Operand& x) {
  const OfFloats f{"frexp", {x}};
  const FloatFields fields{f.type};
  const Term a = f.wide(0);
  const Term is_denormal = abs(a) < std::ldexp(1.0, 1 - fields.bias);
  const Term bits = is_denormal.choose(a * 0x1p64, a).as(fields.word);
  const Term field = (bits >> fields.fraction_bits) & (2 * fields.bias + 1);
  const Term is_special = (field == 0) | (field == 2 * fields.bias + 1);
  const Term exponent = field - (fields.bias - 1);
  const Term fraction = (bits - (exponent << fields.fraction_bits)).as(fields.type);
  return {f.result(is_special.choose(a, fraction)),
          f.value(is_special.choose(0, exponent.to(i32) - is_denormal.choose(64, 0)))};
}

Value isinf(const Operand& x) {
  const OfFloats f{"isinf", {x}};
  return f.value(is_infinite(f.wide(0)));
}

Value isfinite(const Operand& x) {
  const OfFloats f{"isfinite", {x}};
  return f.value(abs(f.wide(0)) < std::numeric_limits<double>::infinity());
}

Value signbit(const Operand& x) {
  const OfFloats f{"signbit", {x}};
  return f.value(f[0].as(signed_of_size(size_of(f.type))) < 0);
}

Value sign(const Operand& x) {
  const Formula f{"sign", {x}};
  if (f.type == boolean || is_low_bit(f.type))
    f.emit.refuse("it takes numbers, not {}", name_of(f.type));
  return f.value((f[0] > 0).choose(1, (f[0] < 0).choose(-1, f[0])));
}

Value mix(const Operand& a, const Operand& b, const Operand& t) {
  const OfFloats f{"mix", {a, b, t}};
  return f.result(f.wide(0) * (1 - f.wide(2)) + f.wide(1) * f.wide(2));
}

Value smoothstep(const Operand& low, const Operand& high, const Operand& x) {
  const OfFloats f{"smoothstep", {low, high, x}};
  const Term t = min(max((f.wide(2) - f.wide(0)) / (f.wide(1) - f.wide(0)), 0), 1);
  return f.result(t * t * (3 - t * 2));
}

Value sigmoid(const Operand& x) {
  const OfFloats f{"sigmoid", {x}};
  return f.result(1 / (1 + (-f.wide(0)).then(Opcode::exp)));
}

// Both forms of GELU are x times a weight that is zero far to the left. Bounding x there keeps
// -inf from making a NaN, and a NaN still comes through by way of the weight.

Value gelu(const Operand& x) {
  const OfFloats f{"gelu", {x}};
  if (f.type != f64) return f.result(gelu_in_f32(f.wide(0)));
  const Term weight = (f[0] * (std::numbers::sqrt2 / 2)).then(Opcode::erf) * 0.5 + 0.5;
  return f.result(max(f[0], -10) * weight);
}

Value gelu_tanh(const Operand& x) {
  // (1 + tanh(u)) / 2 is 1 / (1 + exp(-2u)), which is cheaper and does not cancel.
  constexpr double linear = -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double cubic = 0.044715 * linear;
  const OfFloats f{"gelu_tanh", {x}};
  const Term a = f.wide(0);
  return f.result(max(a, -30) / (1 + (a * (a * a * cubic + linear)).then(Opcode::exp)));
}

}  // namespace tw
