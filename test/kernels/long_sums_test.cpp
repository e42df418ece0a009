// Sums of millions of terms, which only a device has the time for. Added one by one in f32, a
// million tenths are too large by 1%, and ones stop counting at 2 to the 24th.

#include <cmath>

#include "kernels/sums.hpp"
#include "problem.hpp"

namespace tw::test {
namespace {

constexpr std::int64_t million = 1'000'000;

/// It takes the memory of one element.
Array all_of(double value, const Shape& shape, DataType type = f32) {
  return Array{type, {1}, std::vector{value}}.view(shape, Shape(shape.size(), 0));
}

/// Every element of `result` must be within 0.2% of `expected`.
void check_long_sum(const std::function<kernels::Recipe(const Target&)>& recipe,
                    const Arguments& arguments, const Array& result, double expected,
                    SourceLocation location = SourceLocation::current()) {
  for (const Backend& backend : kernel_backends()) {
    if (!backend.device) continue;
    solve(backend, {recipe, arguments, result, {{}, {expected}}, {.relative = 0.002}}, {},
          location);
  }
}

TEST_CASE("Gemm keeps the small terms of a long dot product" * doctest::test_suite("device")) {
  const kernels::Gemm multiply{device()};
  const Tensor c = device().allocate(f32, {1, 1});
  for (const auto& [length, value] : {std::pair{10 * million, 0.1F}, {50 * million, 1.0F}}) {
    const Tensor both = device().upload(std::vector{value, 1.0F}, {2});
    multiply(both.view({1, length}, {0, 0}), both.view({length, 1}, {0, 0}, 1), c);
    CHECK(c.download<float>()[0] ==
          doctest::Approx(static_cast<double>(length) * value).epsilon(0.002));
  }
}

TEST_CASE("gemm keeps the small terms of a long K") {
  constexpr std::int64_t depth = 4 * million;
  for (const DataType type : float_types) {
    for (const std::int64_t rows : {1, 3}) {
      const Array c{f32, {rows, 2}};
      const auto recipe = [&](const Target& target) {
        return kernels::gemm(target, {.type = type, .result = f32}, {rows, 2, depth});
      };
      check_long_sum(recipe, {all_of(0.1, {rows, depth}, type), all_of(1, {depth, 2}, type), c}, c,
                     0.1 * depth);
    }
  }
}

TEST_CASE("convolution and pool keep the small terms of a large window") {
  const TensorInfo src{f32, {1, 1000, 1000, 2}};
  const Array tenths = all_of(0.1, src.shape);
  const Array dst{f32, {1, 1, 1, 2}};
  for (const int groups : {1, 2}) {
    const Shape weights{1000, 1000, 2 / groups, 2};
    const auto recipe = [&](const Target& target) {
      return kernels::convolution(target, src, weights, {.groups = groups});
    };
    check_long_sum(recipe, {tenths, all_of(1, weights), dst}, dst, 0.2 * million / groups);
  }
  const auto average = [&](const Target& target) {
    return kernels::pool(target, src, kernels::Pooling::average, {1000, 1000});
  };
  check_long_sum(average, {tenths, dst}, dst, 0.1);
}

TEST_CASE("the norms keep the small terms of a long row") {
  // The hint leaves few sums side by side.
  const auto recipe = [](const Target& target) { return kernels::rms_norm(target, {f32, {8}}); };
  const Shape row{8 * million};
  const Array dst{f32, row};
  for (const Backend& backend : kernel_backends()) {
    if (!backend.device) continue;
    backend.run(recipe(*backend.target).kernel(), {all_of(0.3162, row), all_of(1, row), dst, 0.0F});
    check_values(dst.view({2}, {row[0] - 1}), {1}, {.relative = 0.002});
  }
}

TEST_CASE("attention keeps the small terms of many keys") {
  const Shape keys{1, 1, 20 * million, 1};
  const Array out{f32, {1, 1, 1, 1}};
  const auto recipe = [](const Target& target) { return kernels::attention(target, f32, 1); };
  for (const Backend& backend : kernel_backends()) {
    if (!backend.device) continue;
    solve(backend,
          {recipe,
           {all_of(0, out.shape()), all_of(0, keys), all_of(0.1, keys), out},
           out,
           {{}, {0.1}},
           {.relative = 0.002}},
          {{1, 32}});
  }
}

TEST_CASE("attention in f16 keeps the weights of many faint keys") {
  // Beside the first key, each of the others has a weight of 2e-8, which f16 rounds to zero.
  const Shape shape{1, 1, 30000, 1};
  const auto first_or = [&](double first, double others) {
    return Numbers::of(shape, [&](const Position& at) { return at[2] == 0 ? first : others; })
        .as(f16);
  };
  const Array out{f16, {1, 1, 2, 1}};
  const double faint = 29999 * std::exp(-17.75);
  check_long_sum([](const Target& target) { return kernels::attention(target, f16, 1); },
                 {all_of(1, out.shape(), f16), first_or(17.75, 0), first_or(0, 1000), out}, out,
                 1000 * faint / (1 + faint));
}

TEST_CASE("any number of parts are added up") {
  for (const std::int64_t count : {1, 8, 19}) {
    const Numbers x = Numbers::random(f32, {count, 2, 7}, 1);
    const auto recipe = [](const Target& target) {
      KernelWriter w{"sum_of_parts"};
      const auto parts = w.declare_tensor_argument("parts", kernels::any_sizes(f32, 3));
      const auto dst = w.declare_tensor_argument("dst", kernels::any_sizes(f32, 2));
      const Coords at = w.cover(dst, Shape{1, 4});
      w.store(dst, kernels::sum_of_parts(w, target, parts, at, 4), at);
      return kernels::Recipe{
          "sum", {}, [kernel = w.emit_kernel()](kernels::Blocks) { return kernel; }};
    };
    const Numbers expected = Numbers::of({2, 7}, [&](const Position& at) {
      double sum = 0;
      for (std::int64_t part = 0; part < count; ++part) sum += x({part, at[0], at[1]});
      return sum;
    });
    const Array dst{f32, expected.shape};
    solve({recipe, {x.as(f32), dst}, dst, expected, rounding_of(f32)});
  }
}

}  // namespace
}  // namespace tw::test
