#include "ir/evaluate.hpp"

#include <bit>
#include <cmath>
#include <mutex>

#include "ir/combiner.hpp"

namespace tw::ir {
namespace {

using enum Opcode;

template <class T>
bool compare(Opcode code, T a, T b) {
  switch (code) {
    case eq: return a == b;
    case ne: return a != b;
    case lt: return a < b;
    case le: return a <= b;
    case gt: return a > b;
    default: return a >= b;
  }
}

bool compare_scalars(Opcode code, Scalar a, Scalar b) {
  if (is_float(a.type())) return compare(code, as_double(a), as_double(b));
  if (is_signed_integer(a.type())) return compare(code, as_int(a), as_int(b));
  return compare(code, a.bits(), b.bits());
}

/// `min` or `max`. It gives one of its operands, and counts -0.0 as less than 0.0.
Scalar extreme(Opcode code, Scalar a, Scalar b) {
  if (is_float(a.type())) {
    const double x = as_double(a);
    const double y = as_double(b);
    if (std::isnan(x)) return b;
    if (x == y) return std::signbit(x) == (code == min) ? a : b;
  }
  return compare_scalars(code == min ? lt : gt, b, a) ? b : a;
}

std::uint64_t quotient(Scalar a, Scalar b) {
  if (b.bits() == 0) return 0;
  if (!is_signed_integer(a.type())) return a.bits() / b.bits();
  return as_int(b) == -1 ? 0 - a.bits() : static_cast<std::uint64_t>(as_int(a) / as_int(b));
}

std::uint64_t upper_product(std::uint64_t x, std::uint64_t y) {
  constexpr std::uint64_t low = 0xffffffff;
  const std::uint64_t first = (x >> 32) * (y & low) + ((x & low) * (y & low) >> 32);
  const std::uint64_t second = (x & low) * (y >> 32) + (first & low);
  return (x >> 32) * (y >> 32) + (first >> 32) + (second >> 32);
}

/// In 64 bits that wrap, of which the caller keeps the low ones.
std::uint64_t integer_result(Opcode code, Scalar a, Scalar b) {
  const std::uint64_t x = a.bits();
  const std::uint64_t y = b.bits();
  const bool is_signed = is_signed_integer(a.type());
  const auto count = [&] { return y & static_cast<std::uint64_t>(bit_width_of(a.type()) - 1); };
  switch (code) {
    case neg: return 0 - x;
    case abs: return is_signed && as_int(a) < 0 ? 0 - x : x;
    case add: return x + y;
    case sub: return x - y;
    case mul: return x * y;
    case div: return quotient(a, b);
    case rem: return x - quotient(a, b) * y;
    case bit_not: return a.type() == boolean ? x ^ 1U : ~x;
    case bit_and: return x & y;
    case bit_or: return x | y;
    case bit_xor: return x ^ y;
    case shl: return x << count();
    case shr: return is_signed ? static_cast<std::uint64_t>(as_int(a) >> count()) : x >> count();
    case popcount: return std::popcount(x);
    case clz: return std::countl_zero(x) - (64 - bit_width_of(a.type()));
    case mul_hi: return a.type() == u32 ? x * y >> 32 : upper_product(x, y);
    default: fail_internally("an operation has no meaning on integers");
  }
}

/// `std::lgamma` sets a global variable, so threads take turns.
double log_gamma(double x) {
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  return std::lgamma(x);  // NOLINT(concurrency-mt-unsafe)
}

#ifdef __MINGW32__
// MinGW's library multiplies out whole powers, reduces angles by a short pi, and has no gamma of
// large numbers.
double power(double x, double y) {
  return static_cast<double>(std::pow(static_cast<long double>(x), y));
}
double sine(double x) {
  const double half = std::tan(x / 2);
  return std::abs(x) < 1 ? std::sin(x) : 2 * half / (1 + half * half);
}
double cosine(double x) { return std::abs(x) < 1 ? std::cos(x) : sine(x) / std::tan(x); }
double gamma_of(double x) {
  if (std::abs(x) < 170) return std::tgamma(x);
  if (x > 0) return x < 172 ? std::tgamma(x) : HUGE_VAL;
  return x == std::floor(x)
             ? std::nan("")
             : std::copysign(std::exp(log_gamma(x)), std::fmod(x, 2) + 1 > 0 ? -1 : 1);
}
#else
double power(double x, double y) { return std::pow(x, y); }
double sine(double x) { return std::sin(x); }
double cosine(double x) { return std::cos(x); }
double gamma_of(double x) { return std::tgamma(x); }
#endif

/// A double has digits enough that rounding this to f32 gives the correctly rounded + - * / sqrt.
double float_result(Opcode code, double x, double y) {
  switch (code) {
    case add: return x + y;
    case sub: return x - y;
    case mul: return x * y;
    case div: return x / y;
    case rem: return std::fmod(x, y);
    case pow: return power(x, y);
    case exp: return std::exp(x);
    case exp2: return std::exp2(x);
    case log: return std::log(x);
    case log2: return std::log2(x);
    case sqrt: return std::sqrt(x);
    case rsqrt: return 1 / std::sqrt(x);
    case sin: return sine(x);
    case cos: return cosine(x);
    case tanh: return std::tanh(x);
    case erf: return std::erf(x);
    case tan: return std::tan(x);
    case asin: return std::asin(x);
    case acos: return std::acos(x);
    case atan: return std::atan(x);
    case atan2: return std::atan2(x, y);
    case sinh: return std::sinh(x);
    case cosh: return std::cosh(x);
    case asinh: return std::asinh(x);
    case acosh: return std::acosh(x);
    case atanh: return std::atanh(x);
    case expm1: return std::expm1(x);
    case log1p: return std::log1p(x);
    case cbrt: return std::cbrt(x);
    case erfc: return std::erfc(x);
    case tgamma: return gamma_of(x);
    case lgamma: return log_gamma(x);
    case rint: return std::abs(x - std::trunc(x)) == 0.5 ? 2 * std::round(x / 2) : std::round(x);
    case floor: return std::floor(x);
    case ceil: return std::ceil(x);
    case round: return std::round(x);
    default: fail_internally("an operation has no meaning on floats");
  }
}

Scalar evaluate_float(Opcode code, std::span<const Scalar> operands) {
  const Scalar a = operands.front();
  const DataType type = a.type();
  if (code == neg || code == abs) {
    const std::uint64_t sign = std::uint64_t{1} << (bit_width_of(type) - 1);
    return Scalar::from_bits(type, code == neg ? a.bits() ^ sign : a.bits() & ~sign);
  }
  const double x = as_double(a);
  const double y = operands.size() > 1 ? as_double(operands[1]) : 0;
  if (code == fma) {
    const double z = as_double(operands[2]);
    if (type == f64) return std::fma(x, y, z);
    return convert(std::fma(static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)),
                   type);
  }
  const double result = float_result(code, x, y);
  return type == f64 ? Scalar{result} : convert(static_cast<float>(result), type);
}

}  // namespace

Scalar evaluate(const Op& op, std::span<const Scalar> operands) {
  const Scalar a = operands.front();
  switch (op.code) {
    case select: return operands[a.bits() != 0 ? 1 : 2];
    case cast: return convert(a, op.type.element, op.get<Conversion>());
    case bitcast: return Scalar::from_bits(op.type.element, a.bits());
    case is_nan: return std::isnan(as_double(a));
    case min:
    case max: return extreme(op.code, a, operands[1]);
    case eq:
    case ne:
    case lt:
    case le:
    case gt:
    case ge: return compare_scalars(op.code, a, operands[1]);
    default:
      if (is_float(a.type())) return evaluate_float(op.code, operands);
      return Scalar::from_bits(a.type(), integer_result(op.code, a, operands.back()));
  }
}

Scalar evaluate(const CombinerRegion& region, std::vector<Scalar> arguments) {
  std::vector<Scalar> values = std::move(arguments);
  std::vector<Scalar> operands;
  for (const Op& op : std::span{region.function.ops}.subspan(values.size())) {
    operands.clear();
    for (const Id operand : op.operands) operands.push_back(values[operand]);
    values.push_back(op.code == Opcode::constant ? *splat_of(op) : evaluate(op, operands));
  }
  return values[region.result];
}

}  // namespace tw::ir
