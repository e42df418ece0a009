// What Metal lacks is computed from plainer operations, and must hold at every edge.

#include <cmath>
#include <limits>
#include <vector>

#include "metal/comparison.hpp"
#include "support/scalars.hpp"
#include "support/types.hpp"

namespace tw::test {
namespace {

constexpr std::array roundings{Rounding::standard, Rounding::nearest_even, Rounding::toward_zero,
                               Rounding::up, Rounding::down};

/// Powers of two and their neighbours, with both signs; for floats also ties and special values.
std::vector<Scalar> edges_of(DataType type) {
  std::vector<Scalar> values;
  const auto add_around = [&](Scalar value) {
    for (const int step : {-3, -1, 0, 1, 3})
      values.push_back(Scalar::from_bits(type, value.bits() + step));
  };
  if (is_integer(type)) {
    for (int bit = 0; bit < bit_width_of(type); ++bit) {
      add_around(std::uint64_t{1} << bit);
      add_around(0 - (std::uint64_t{1} << bit));
    }
    return values;
  }
  for (const double sign : {1, -1}) {
    for (int exponent = -27; exponent <= 65; ++exponent) {
      add_around(convert(sign * std::ldexp(1, exponent), type));
      add_around(convert(sign * (std::ldexp(1, exponent) + 0.5), type));
    }
    for (const double value : {0.0, 65504.0, 65520.0, std::numeric_limits<double>::infinity()})
      values.push_back(convert(sign * value, type));
  }
  values.push_back(convert(std::numeric_limits<double>::quiet_NaN(), type));
  return values;
}

TEST_CASE("casts in Metal round and saturate as the interpreter's do, at every edge") {
  for (const DataType from : {f32, i8, u16, i32, u32, i64, u64}) {
    KernelWriter w{"casts"};
    const std::vector<Scalar> edges = edges_of(from);
    const auto x = w.declare_tensor_argument("x", {from, {dynamic}});
    const auto [i] = w.cover(x, {2});
    const Value value = w.load(x, {i}, {2});
    Arguments arguments{Array{from, {std::ssize(edges)}, edges}};
    for (const DataType to : {f16, bf16, f32, i8, u8, i16, u16, i32, u32, i64, u64}) {
      const auto out = w.declare_tensor_argument("out", {to, {dynamic, dynamic}});
      int row = 0;
      for (const Rounding rounding : roundings) {
        w.store(out,
                is_float(to) ? cast(value, to, rounding) : saturating_cast(value, to, rounding),
                {row++, i});
      }
      arguments.emplace_back(Array{to, {row, std::ssize(edges)}});
    }
    INFO("from ", name_of(from));
    compare_with_interpreter(w.emit_kernel(), arguments);
  }
}

TEST_CASE("erf in Metal is within 3 ulp") {
  KernelWriter w{"error_function"};
  const auto x = w.declare_tensor_argument("x", {f32, {dynamic}});
  const auto [i] = w.cover(x, {16});
  w.store(x, erf(w.load(x, {i}, {16})), {i});

  std::vector<float> points{1e-30f, -1e-10f, std::nextafter(1.0f, 0.0f), 1e30f};
  for (int step = -4500; step <= 4500; ++step) points.push_back(static_cast<float>(step) / 1000);
  std::vector<double> expected;
  expected.reserve(points.size());
  for (const double point : points) expected.push_back(std::erf(point));
  const Array values{f32, {std::ssize(points)}, points};
  metal::backend().run(w.emit_kernel(), {values});
  check_values(values, expected, {.relative = 3 * 0x1p-24});
}

}  // namespace
}  // namespace tw::test
