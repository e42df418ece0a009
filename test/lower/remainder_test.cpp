#include <cfloat>
#include <cmath>
#include <limits>
#include <vector>

#include "lower/inspection.hpp"

namespace tw::test {
namespace {

TEST_CASE("GLSL's remainder of floats is exact, however far apart they are") {
  KernelWriter w{"remainder"};
  const auto x = w.declare_tensor_argument("x", {f32, {dynamic}});
  const auto y = w.declare_tensor_argument("y", {f32, {dynamic}});
  const auto [i] = w.cover(x, {2});
  w.store(x, w.load(x, {i}, {2}) % w.load(y, {i}, {2}), {i});

  using Limits = std::numeric_limits<float>;
  const std::vector<float> values{0,
                                  1e-44f,
                                  3e-39f,
                                  FLT_MIN,
                                  -0.1f,
                                  1,
                                  -3,
                                  255.75f,
                                  16777215,
                                  -1e20f,
                                  1.1e31f,
                                  FLT_MAX,
                                  6,
                                  Limits::infinity(),
                                  Limits::quiet_NaN()};
  std::vector<float> dividends;
  std::vector<float> divisors;
  std::vector<float> expected;
  for (const float a : values) {
    for (const float b : values) {
      dividends.push_back(a);
      divisors.push_back(b);
      expected.push_back(std::fmod(a, b));
    }
  }
  const Shape shape{std::ssize(expected)};
  const Array results{f32, shape, dividends};
  const Backend glsl{"lowered for GLSL", Target::named("gles-3.1")};
  glsl.run(w.emit_kernel(), {results, Array{f32, shape, divisors}});
  check_values(results, expected);
}

}  // namespace
}  // namespace tw::test
