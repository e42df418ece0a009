#include <cmath>
#include <limits>
#include <numbers>

#include "language/cases.hpp"

namespace tw::test {
namespace {

using Real = long double;

/// The distance from 1 to the next value.
double epsilon_of(DataType type) {
  if (type == f16 || type == bf16) return type == f16 ? 0x1p-10 : 0x1p-7;
  return type == f32 ? 0x1p-23 : 0x1p-52;
}

/// The error bounds of docs/language.md, plus the rounding of the expected value itself.
Tolerance within(double ulps, DataType type) {
  if (ulps == 0) return {};
  if (size_of(type) == 2) return {epsilon_of(type), type == f16 ? 0x1p-24 : 0};
  return {(ulps + 0.5) * epsilon_of(type)};
}

struct Function {
  const char* name;
  Value (*write)(const Operand&);
  Real (*reference)(Real);
  double ulps;
};

const std::vector<Function>& functions() {
  static const std::vector<Function> table{
      {"neg", operator-, [](Real x) { return -x; }, 0},
      {"abs", abs, [](Real x) { return std::abs(x); }, 0},
      {"floor", floor, [](Real x) { return std::floor(x); }, 0},
      {"ceil", ceil, [](Real x) { return std::ceil(x); }, 0},
      {"round", round, [](Real x) { return std::round(x); }, 0},
      {"sqrt", sqrt, [](Real x) { return std::sqrt(x); }, 3},
      {"rsqrt", rsqrt, [](Real x) { return 1 / std::sqrt(x); }, 2},
      {"exp", exp, [](Real x) { return std::exp(x); }, 3},
      {"exp2", exp2, [](Real x) { return std::exp2(x); }, 3},
      {"log", log, [](Real x) { return std::log(x); }, 3},
      {"log2", log2, [](Real x) { return std::log2(x); }, 3},
      {"sin", sin, [](Real x) { return std::sin(x); }, 4},
      {"cos", cos, [](Real x) { return std::cos(x); }, 4},
      {"tanh", tanh, [](Real x) { return std::tanh(x); }, 5},
      {"erf", erf, [](Real x) { return std::erf(x); }, 16},
      {"sigmoid", sigmoid, [](Real x) { return 1 / (1 + std::exp(-x)); }, 8},
  };
  return table;
}

Real exact_gelu(Real x) { return x * std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2; }
Real exact_gelu_tanh(Real x) {
  const Real u = std::sqrt(2 / std::numbers::pi_v<Real>) * (x + 0.044715L * x * x * x);
  return x * (1 + std::tanh(u)) / 2;
}

void add_functions(Cases& cases, DataType type) {
  // Every float type holds these exactly.
  const std::vector<double> xs{-7.25, -2.5, -1,  -0.5,  -0.046875, 0,   0.015625, 0.5,
                               0.875, 1.5,  2.5, 3.125, 8,         inf, nan,      6};
  const std::vector<double> ys{2, 3,   -1,    0.75, nan,  0, 1.5, -2.25,
                               7, 1.5, 0.625, -3,   0.25, 1, 4,   -0.5};
  const auto each = [&](const std::function<Real(Real, Real)>& f) {
    return tabulate(16, [&](int n) { return static_cast<double>(f(xs[n], ys[n])); });
  };
  // Vectors in a work-item, and scalars across a group.
  const Shape shape{2, 8};
  const Value x = cases.input(type, shape, {xs.begin(), xs.end()});
  const Value y = cases.input(type, shape, {ys.begin(), ys.end()});
  const auto gives = [&](const Value& value, const std::function<Real(Real, Real)>& f, double ulps,
                         SourceLocation location = SourceLocation::current()) {
    cases.expect(value, type, shape, each(f), within(ulps, type), location);
  };
  const auto tests = [&](const Value& value, const std::function<Real(Real, Real)>& f,
                         SourceLocation location = SourceLocation::current()) {
    cases.expect(value, boolean, shape, each(f), {}, location);
  };

  for (const Function& f : functions()) {
    cases.describe(std::string{name_of(type)} + " " + f.name);
    gives(f.write(x), [&](Real a, Real) { return f.reference(a); }, f.ulps);
  }
  cases.describe(std::string{name_of(type)});
  gives(x + y, std::plus{}, 0);
  gives(x - y, std::minus{}, 0);
  gives(x * y, std::multiplies{}, 0);
  gives(x / y, std::divides{}, 2.5);
  gives(x % y, [](Real a, Real b) { return std::fmod(a, b); }, 0);
  gives(fma(x, y, 0.125), [](Real a, Real b) { return a * b + 0.125L; }, 0);
  gives(pow(x, y), [](Real a, Real b) { return std::pow(a, b); }, 16);
  gives(min(x, y), [](Real a, Real b) { return std::fmin(a, b); }, 0);
  gives(max(x, y), [](Real a, Real b) { return std::fmax(a, b); }, 0);
  gives(clamp(x, -1, y), [](Real a, Real b) { return std::fmin(std::fmax(a, -1), b); }, 0);
  gives(select(x > 0, x, y), [](Real a, Real b) { return a > 0 ? a : b; }, 0);
  tests(isnan(x), [](Real a, Real) { return std::isnan(a); });
  tests(x == y, std::equal_to{});
  tests(x != y, std::not_equal_to{});
  tests(x < y, std::less{});
  tests(x <= y, std::less_equal{});
  tests(x > y, std::greater{});
  tests(x >= y, std::greater_equal{});

  // The bound is 8 epsilon times |x|, and |x| is at most 8 here.
  Tolerance absolute = size_of(type) == 2 ? within(1, type) : Tolerance{};
  absolute.absolute += 64 * epsilon_of(type == f64 ? f64 : f32);
  cases.expect(gelu(x), type, shape, each([](Real a, Real) { return exact_gelu(a); }), absolute);
  cases.expect(gelu_tanh(x), type, shape, each([](Real a, Real) { return exact_gelu_tanh(a); }),
               absolute);

  // Each operation rounds: half an epsilon is lost when it is added to 1.
  const Value tiny = cases.input(type, {1, 2}, {epsilon_of(type) / 2, epsilon_of(type)});
  cases.expect((tiny + 1) - 1, type, {1, 2}, {0, epsilon_of(type)});
}

TEST_CASE("float operations keep their error bounds") {
  for (const Scope scope : both_scopes) {
    for (const DataType type : {f16, bf16, f32, f64}) {
      Cases cases{"floats", scope};
      add_functions(cases, type);
      cases.run();
    }
  }
}

TEST_CASE("exp2 keeps its bound from underflow to overflow") {
  std::vector<double> xs{
      -std::numeric_limits<double>::infinity(), -0x1p100, -200, -126, 127.5, 128, 200, 0x1p100};
  for (int step = 0; step < 504; ++step) xs.push_back(static_cast<float>(-125 + step * 0.501));
  Cases cases{"powers", Scope::group};
  const Shape shape{1, std::ssize(xs)};
  cases.expect(exp2(cases.input(f32, shape, {xs.begin(), xs.end()})), f32, shape,
               tabulate(static_cast<int>(xs.size()), [&](int n) { return std::exp2(xs[n]); }),
               within(3, f32));
  cases.run();
}

}  // namespace
}  // namespace tw::test
