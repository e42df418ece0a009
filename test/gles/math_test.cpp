#include <bit>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <random>

#include "harness/harness.hpp"
#include "support/scalars.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

struct Bounded {
  const char* name;
  Value (*write)(const Operand&);
  double (*reference)(double);
  double ulps;
};

/// Of `found` from `exact`. A denormal may be flushed.
double ulps_between(float found, double exact) {
  if (std::isnan(exact)) return std::isnan(found) ? 0 : HUGE_VAL;
  if (std::abs(exact) > FLT_MAX) return found == static_cast<float>(exact) ? 0 : HUGE_VAL;
  if (std::abs(exact) < FLT_MIN) return std::abs(found) <= FLT_MIN ? 0 : HUGE_VAL;
  return std::isnan(found) ? HUGE_VAL
                           : std::abs(found - exact) / std::ldexp(1, std::ilogb(exact) - 23);
}

/// Of every exponent, of ordinary size, near 1 and near the multiples of a right angle.
std::vector<float> hard_arguments(int count) {
  std::mt19937 engine{1};
  std::vector<float> xs{0,          -0.0f, 1,       -1,      HUGE_VALF,
                        -HUGE_VALF, NAN,   FLT_MAX, FLT_MIN, 0x1.f37c8ap95f};
  while (std::ssize(xs) < count) {
    const auto bits = static_cast<std::uint32_t>(engine());
    const double unit = bits * 0x1p-31 - 1;
    const std::array<double, 5> kinds{std::bit_cast<float>(bits), unit * 130, unit * 2,
                                      1 + unit / 1024, (bits >> 16U) * std::numbers::pi / 2};
    const auto x = static_cast<float>(kinds.at(xs.size() % kinds.size()));
    xs.push_back(std::isnormal(x) ? x : 0.5f);
  }
  return xs;
}

TEST_CASE("functions keep the language's bounds over the whole of f32") {
  const std::vector<Bounded> functions{
      {"exp", exp, std::exp, 3},      {"exp2", exp2, std::exp2, 3}, {"log", log, std::log, 3},
      {"log2", log2, std::log2, 3},   {"sin", sin, std::sin, 4},    {"cos", cos, std::cos, 4},
      {"tanh", tanh, std::tanh, 5},   {"erf", erf, std::erf, 16},   {"sqrt", sqrt, std::sqrt, 3},
      {"round", round, std::round, 0}};
  constexpr int count = 100'000;
  const std::vector<float> xs = hard_arguments(count);
  // Powers all over the range of the result, every other one with a whole exponent.
  std::vector<float> ys;
  for (int n = 0; n < count; ++n) {
    const float y = static_cast<float>(n % 269 - 134) / std::log2(std::abs(xs[n]));
    ys.push_back(n % 2 == 0 ? std::round(y) : y);
  }

  KernelWriter w{"functions"};
  const auto x = w.declare_tensor_argument("x", {f32, {dynamic}});
  const auto y = w.declare_tensor_argument("y", {f32, {dynamic}});
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic, dynamic}});
  const auto [i] = w.cover(x, {1});
  for (std::size_t row = 0; row < functions.size(); ++row)
    w.store(out, functions[row].write(w.load(x, {i})), {row, i});
  w.store(out, pow(w.load(x, {i}), w.load(y, {i})), {functions.size(), i});
  const Tensor results = device().allocate(f32, {std::ssize(functions) + 1, count});
  device().compile(w.emit_kernel())(device().upload(xs, {count}), device().upload(ys, {count}),
                                    results);

  const std::vector<float> found = results.download<float>();
  for (std::size_t row = 0; row <= functions.size(); ++row) {
    const bool is_pow = row == functions.size();
    double worst = 0;
    int where = 0;
    for (int n = 0; n < count; ++n) {
      const double exact =
          is_pow ? std::pow(double{xs[n]}, double{ys[n]}) : functions[row].reference(xs[n]);
      const double error = ulps_between(found[row * count + n], exact);
      if (error > worst) where = n;
      worst = std::max(worst, error);
    }
    INFO(std::string{is_pow ? "pow" : functions[row].name}, " of ", xs[where], " and ", ys[where]);
    CHECK(worst <= (is_pow ? 16 : functions[row].ulps));
  }
}

TEST_CASE("every f16, and every tie between two, converts as the language says") {
  std::vector<float> xs;
  for (std::uint32_t bits = 0; bits < 0x7c00; ++bits) {
    const auto low = static_cast<float>(as_double(Scalar::from_bits(f16, bits)));
    const auto high =
        static_cast<float>(std::min(as_double(Scalar::from_bits(f16, bits + 1)), 65536.));
    const float tie = (low + high) / 2;
    xs.insert(xs.end(), {low, -tie, std::nextafter(tie, low), std::nextafter(tie, high)});
  }
  KernelWriter w{"halves"};
  const auto x = w.declare_tensor_argument("x", {f32, {dynamic}});
  const auto out = w.declare_tensor_argument("out", {f16, {dynamic}});
  const auto [i] = w.cover(x, {1});
  w.store(out, w.load(x, {i}), {i});
  const Array halves{f16, {std::ssize(xs)}};
  run(w.emit_kernel(), {Array{f32, {std::ssize(xs)}, xs}, halves},
      [&] { check_values(halves, xs); });
}

}  // namespace
}  // namespace tw::test
