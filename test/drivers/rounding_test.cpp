// What a language lets a driver compute loosely.

#include <bit>
#include <cfloat>
#include <cmath>
#include <random>

#include "harness/harness.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

/// `out = formula(x, y, z)`, for the rows of `in`.
Kernel apply_to_triples(Value (*formula)(const Operand&, const Operand&, const Operand&)) {
  KernelWriter w{"triples"};
  const auto in = w.declare_tensor_argument("in", {f32, {dynamic, 3}});
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic}});
  const auto [i] = w.cover(out, {1});
  w.store(out, formula(w.load(in, {i, 0}), w.load(in, {i, 1}), w.load(in, {i, 2})), {i});
  return w.emit_kernel();
}

/// Sums that cancel, near-ties that a tiny addend decides, and products that alone overflow.
std::vector<std::array<float, 3>> hard_triples() {
  std::vector<std::array<float, 3>> triples{
      {FLT_MAX, 2, -FLT_MAX}, {FLT_MAX, FLT_MAX, -INFINITY}, {INFINITY, 0, 1}, {2, 3, NAN},
      {FLT_MAX, 3, -FLT_MAX}, {FLT_MIN, FLT_MIN, 1},         {0, 5, 7},        {3, 5, 0}};
  std::mt19937 engine{1};
  const auto random_float = [&](int exponent) {
    const std::uint32_t short_ones = engine() % 2 == 0 ? 0xfffff800 : 0xffffffff;
    const std::uint32_t bits = (engine() & short_ones & 0x807fffff) | 0x3f800000;
    return std::ldexp(std::bit_cast<float>(bits), exponent);
  };
  for (int n = 0; n < 2000; ++n) {
    const float x = random_float(n % 121 - 60);
    const float y = random_float(n % 7);
    const int gap = static_cast<int>(engine() % 105) - 65;
    triples.push_back({x, y, n % 5 == 0 ? -(x * y) : random_float(std::ilogb(x * y) + gap)});
  }
  return triples;
}

TEST_CASE("fma rounds once") {
  std::vector<float> operands;
  std::vector<float> expected;
  for (const auto [x, y, z] : hard_triples()) {
    operands.insert(operands.end(), {x, y, z});
    expected.push_back(std::fma(x, y, z));
  }
  const Array out{f32, {std::ssize(expected)}};
  run(apply_to_triples(fma), {Array{f32, {std::ssize(expected), 3}, operands}, out},
      [&] { check_values(out, expected); });
}

TEST_CASE("a quotient keeps its bound for the largest divisors") {
  const Kernel kernel =
      apply_to_triples([](const Operand& x, const Operand& y, const Operand&) { return x / y; });
  const Array in{f32, {3, 3}, {FLT_MAX, FLT_MAX, 0, 0x1p100F, -0x1p127F, 0, 3, INFINITY, 0}};
  const Array out{f32, {3}};
  run(kernel, {in, out}, [&] { check_values(out, {1, -0x1p-27, 0}, {.relative = 3e-7}); });
  // No driver here needs it, so only the source can show that they are scaled down first.
  Target target = Target::named("gles-3.1");
  target.faults = {};
  CHECK(generate(kernel, target).source().find("0.25") != std::string::npos);
}

}  // namespace
}  // namespace tw::test
