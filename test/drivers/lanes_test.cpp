// A lane of a vector must not depend on the lanes beside it.

#include <fmt/format.h>

#include <cfloat>
#include <cmath>
#include <numbers>
#include <random>
#include <regex>

#include "harness/harness.hpp"
#include "support/scalars.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

using Real = long double;

struct LaneFunction {
  const char* name;
  std::function<Value(const Value&, const Value&)> write;
  std::function<Real(Real, Real)> reference;
  double ulps;  ///< If negative, the bound is that many epsilons of the argument.
};

LaneFunction unary(const char* name, Value (*write)(const Operand&), Real (*reference)(Real),
                   double ulps) {
  return {name, [=](const Value& x, const Value&) { return write(x); },
          [=](Real x, Real) { return reference(x); }, ulps};
}

Real gelu_by_tanh(Real x) {
  return x * (1 + tanhl(sqrtl(2 / std::numbers::pi_v<Real>) * (x + 0.044715L * x * x * x))) / 2;
}

/// With the bounds of docs/language.md.
std::vector<LaneFunction> lane_functions() {
  return {
      unary("abs", abs, fabsl, 0),
      unary("floor", floor, floorl, 0),
      unary("ceil", ceil, ceill, 0),
      unary("round", round, roundl, 0),
      unary("sqrt", sqrt, sqrtl, 3),
      unary(
          "rsqrt", rsqrt, [](Real x) { return 1 / sqrtl(x); }, 2),
      unary("exp", exp, expl, 3),
      unary("exp2", exp2, exp2l, 3),
      unary("log", log, logl, 3),
      unary("log2", log2, log2l, 3),
      unary("sin", sin, sinl, 4),
      unary("cos", cos, cosl, 4),
      unary("tanh", tanh, tanhl, 5),
      unary("erf", erf, erfl, 16),
      unary(
          "sigmoid", sigmoid, [](Real x) { return 1 / (1 + expl(-x)); }, 8),
      unary(
          "gelu", gelu, [](Real x) { return x * erfcl(-x / sqrtl(2)) / 2; }, -8),
      unary("gelu_tanh", gelu_tanh, gelu_by_tanh, -8),
      {"isnan", [](const Value& x, const Value& y) { return select(isnan(x), 1, y); },
       [](Real x, Real y) { return std::isnan(x) ? 1 : y; }, 0},
      {"pow", [](const Value& x, const Value& y) { return pow(x, y); }, powl, 16},
      {"%", [](const Value& x, const Value& y) { return x % y; }, fmodl, 0},
      {"/", [](const Value& x, const Value& y) { return x / y; }, std::divides{}, 2.5},
      {"min", [](const Value& x, const Value& y) { return min(x, y); }, fminl, 0},
      {"max", [](const Value& x, const Value& y) { return max(x, y); }, fmaxl, 0},
      {"fma", [](const Value& x, const Value& y) { return fma(x, y, 0); }, std::multiplies{}, 0},
  };
}

/// Row `n` of the result holds function `n`, and each work-item has `width` lanes.
Kernel apply_all(DataType type, int width) {
  KernelWriter w{"lanes"};
  const auto x = w.declare_tensor_argument("x", {type, {dynamic, width}});
  const auto y = w.declare_tensor_argument("y", {type, {dynamic, width}});
  const auto out = w.declare_tensor_argument("out", {type, {dynamic, dynamic, width}});
  const Sampler inside = Sampler{}.border(Border::unchecked);
  const Value item = w.cover(x, {1, width})[0];
  const Value a = w.load(x, {item, 0}, {width}, inside);
  const Value b = w.load(y, {item, 0}, {width}, inside);
  int row = 0;
  for (const LaneFunction& function : lane_functions())
    w.store(out, function.write(a, b), {row++, item, 0}, inside);
  return w.emit_kernel();
}

struct Format {
  double epsilon;
  double least_normal;
};

Format format_of(DataType type) {
  if (type == f16) return {0x1p-10, 0x1p-14};
  return type == f32 ? Format{FLT_EPSILON, FLT_MIN} : Format{DBL_EPSILON, DBL_MIN};
}

/// One in four is a value for which math libraries take another path.
std::vector<double> mixed_values(DataType type, int count, unsigned seed) {
  const double tiny = format_of(type).least_normal;
  const double huge = 1 / std::sqrt(tiny);
  const std::array special{0.0,         -0.0,   1.0,   -1.0,     HUGE_VAL, -HUGE_VAL,
                           double{NAN}, huge,   -huge, 1 / huge, tiny / 4, 0.75 / tiny,
                           100.0,       -100.0, 800.0, 2.0,      -3.0,     0.5};
  std::mt19937 engine{seed};
  std::vector<double> values(count);
  for (double& value : values) {
    const double ordinary = static_cast<double>(engine()) * 0x1p-28 - 6;
    value = engine() % 4 == 0 ? special.at(engine() % special.size()) : ordinary;
  }
  return values;
}

/// A denormal may be flushed, as an argument or as a result.
bool is_within(double ulps, DataType type, double found, Real exact, double x, double y) {
  const auto [epsilon, tiny] = format_of(type);
  const auto is_denormal = [&](double value) { return value != 0 && std::abs(value) < tiny; };
  const double rounded = as_double(convert(static_cast<double>(exact), type));
  if (is_denormal(x) || is_denormal(y) || found == rounded) return true;
  if (ulps < 0 && !std::isnan(x))
    return std::isinf(x) || std::abs(found - exact) <= -ulps * epsilon * std::abs(x) + tiny;
  if (std::isnan(exact)) return std::isnan(found);
  if (std::abs(exact) < tiny) return std::abs(found) <= tiny;
  const double bound = type == f16 ? std::min(ulps, 1.0) : ulps;
  return std::abs(found - exact) <= bound * std::ldexp(Real{epsilon}, std::ilogb(exact));
}

void check_lanes(DataType type, int width) {
  Target target = device().target();
  if (type == f64 && !target.has_f64) return;
  // The vectors are as wide as those of a processor with AVX-512, whatever this one has.
  if (target.kind == Target::Kind::cpu) target.vector_bytes = 64;

  constexpr int count = 16'384;
  const std::vector<LaneFunction> functions = lane_functions();
  const Array x{type, {count / width, width}, mixed_values(type, count, 1)};
  const Array y{type, {count / width, width}, mixed_values(type, count, 2)};
  const Array out{type, {std::ssize(functions), count / width, width}};
  Backend{"", target, device()}.run(apply_all(type, width), {x, y, out});

  const std::vector<double> xs = x.doubles();
  const std::vector<double> ys = y.doubles();
  const std::vector<double> results = out.doubles();
  auto found = results.begin();
  for (const LaneFunction& function : functions) {
    int wrong = 0;
    std::string examples;
    for (int n = 0; n < count; ++n, ++found) {
      const Real exact = function.reference(xs[n], ys[n]);
      if (is_within(function.ulps, type, *found, exact, xs[n], ys[n]) || ++wrong > 4) continue;
      examples +=
          fmt::format("\n({}, {}) is {}, not {}", xs[n], ys[n], *found, static_cast<double>(exact));
    }
    INFO(std::string{function.name}, " of ", width, " lanes of ", name_of(type), examples);
    CHECK(wrong == 0);
  }
}

TEST_CASE("special values do not spoil the lanes beside them") {
  for (const DataType type : {f32, f64})
    check_lanes(type, device().target().kind == Target::Kind::cpu ? 16 : 2);
}

TEST_CASE("the functions that PoCL gets wrong on vectors are called on scalars") {
  const Target avx512{.kind = Target::Kind::cpu, .vector_bytes = 64, .has_f64 = true};
  const std::string source = generate(apply_all(f64, 8), avx512).source();
  CHECK(source.find("double8") != std::string::npos);
  for (const std::string name : {"pow", "fmod", "sin", "cos"}) {
    const std::regex call{"\\b" + name + R"(\(\w+\.s[0-7][,)])"};
    const auto calls = std::distance(std::sregex_iterator{source.begin(), source.end(), call}, {});
    CHECK_MESSAGE(calls == 8, name);
  }
}

TEST_CASE("special values spoil no lane at any width" * doctest::test_suite("slow")) {
  for (const DataType type : {f16, f32, f64}) {
    for (const int width : {1, 2, 4, 8, 16}) check_lanes(type, width);
  }
}

}  // namespace
}  // namespace tw::test
