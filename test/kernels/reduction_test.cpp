#include <algorithm>
#include <cmath>
#include <numeric>

#include "problem.hpp"

namespace tw::test {
namespace {

using kernels::Reduction;

constexpr std::array all_reductions{Reduction::sum, Reduction::mean, Reduction::min,
                                    Reduction::max};

double reduced(Reduction reduction, const std::vector<double>& line) {
  const double sum = std::accumulate(line.begin(), line.end(), 0.0);
  if (reduction == Reduction::sum) return sum;
  if (reduction == Reduction::mean) return sum / static_cast<double>(line.size());
  return reduction == Reduction::min ? std::accumulate(line.begin(), line.end(), inf, lesser)
                                     : std::accumulate(line.begin(), line.end(), -inf, greater);
}

Problem reduce_of(DataType type, const Numbers& x, Reduction reduction, int axis,
                  const std::optional<Shape>& hint = {}) {
  const int along = axis < 0 ? axis + static_cast<int>(x.shape.size()) : axis;
  Shape shape = x.shape;
  shape[along] = 1;
  const Array dst{type, shape};
  return {
      [=](const Target& target) {
        return kernels::reduce(target, {type, hint.value_or(x.shape)}, reduction, axis);
      },
      {x.as(type), dst},
      dst,
      Numbers::of(shape, [&](const Position& at) { return reduced(reduction, x.line(at, along)); }),
      rounding_of(type)};
}

TEST_CASE("reduce combines along every axis, at sizes other than its hint") {
  for (const Reduction reduction : all_reductions) {
    // No zero from outside the tensor can pass for the extreme.
    const Numbers x = Numbers::random(f32, {3, 5, 7}, 1).map([&](double value) {
      return value + (reduction == Reduction::min ? 3 : -3);
    });
    for (const int axis : {0, 1, -1}) solve(reduce_of(f32, x, reduction, axis, Shape{2, 2, 4}));
    solve(reduce_of(f16, x, reduction, static_cast<int>(reduction) % 3));
  }
  solve(reduce_of(f32, Numbers::random(f32, {37}, 1), Reduction::sum, 0));
  for (const int axis : {0, 1})
    solve_with_other_blocks(reduce_of(f32, Numbers::random(f32, {5, 7}, 1), Reduction::sum, axis));
}

TEST_CASE("reduce takes many short lines in one group") {
  const Shape many{100'000, 5, 7};
  for (const int axis : {1, 2}) {
    const Problem problem =
        reduce_of(f32, Numbers::random(f32, {9, 5, 7}, 1), Reduction::max, axis, many);
    CHECK(problem.recipe(Target::named("nvidia-h100")).defaults().m > 1);
    solve(problem);
  }
}

TEST_CASE("reduce gives a GPU's work-items their own columns, where there are enough") {
  const Numbers x = Numbers::random(f32, {5, 6, 70}, 1);
  const auto results_for = [&](const Shape& hint) {
    const Problem problem = reduce_of(f32, x, Reduction::sum, 1, hint);
    solve(problem);
    const kernels::Blocks blocks = problem.recipe(Target::named("nvidia-h100")).defaults();
    return blocks.m * blocks.n;
  };
  CHECK(results_for({4096, 16, 256}) >= 512);
  CHECK(results_for({64, 16, 256}) <= 128);
}

TEST_CASE("reduce takes no elements") {
  for (const Reduction reduction : all_reductions) solve(reduce_of(f32, {{2, 0}}, reduction, 1));
  solve(reduce_of(f32, {{2, 0}}, Reduction::sum, 0));
}

TEST_CASE("reduce's launcher splits a long axis" * doctest::test_suite("device")) {
  const auto check_split = [](DataType type, const Numbers& x, Reduction reduction, int axis) {
    const Problem problem = reduce_of(type, x, reduction, axis);
    const Launcher launch = kernels::reduce_launcher(device(), reduction, axis);
    const Tensor src = on_device(x, type);
    const Tensor dst = device().allocate(type, problem.expected.shape);
    launch(src, dst);
    check_tensor(dst, problem.expected, problem.tolerance);
    CHECK((launch.scratch_bytes({src, dst}) > 0) == (device().target().compute_units > 1));
    check_error([&] { launch(src, src.slice(axis, 0, 1)); }, {"cannot work in place"});
  };
  // The sum of a part is far beyond what f16 holds.
  check_split(f16, Numbers::random(f16, {150'000L * size_to_split() + 1}, 1).map([](double x) {
    return x + 3;
  }),
              Reduction::mean, 0);
  Numbers thin = Numbers::random(f32, {50'000L * size_to_split() + 3, 3}, 1).map([](double x) {
    return x - 3;
  });
  thin.values.back() = not_a_number;
  thin.values.end()[-2] = -0.5;
  check_split(f32, thin, Reduction::max, -2);
}

/// Row `r` has a NaN, an infinity or minus infinity in column `r / 3`. Then come rows of only one
/// of those, and a row that has none.
Numbers special_rows(std::int64_t columns) {
  return Numbers::of({3 * columns + 4, columns}, [&](const Position& at) {
    const std::int64_t place = at[0] / 3;
    return place == at[1] || place == columns ? std::array{not_a_number, inf, -inf}.at(at[0] % 3)
                                              : static_cast<double>(at[1] % 5 - 2);
  });
}

TEST_CASE("a NaN or an infinity comes through reduce, wherever it lies") {
  for (const Reduction reduction : all_reductions) {
    solve(reduce_of(f32, special_rows(6), reduction, 1, Shape{2, 4}));
    solve(reduce_of(f16, {{2, 4}, {not_a_number, 1, inf, 3, 1, not_a_number, -inf, 2}}, reduction,
                    0));
  }
}

TEST_CASE("the mean of many halves does not overflow") {
  solve(reduce_of(f16, Numbers::of({4096}, [](const Position&) { return 20; }), Reduction::mean, 0,
                  Shape{64}));
}

TEST_CASE("a long sum keeps its small terms, along any axis" * doctest::test_suite("sample")) {
  for (const Backend& backend : kernel_backends()) {
    // A single running sum of these is too large by 1%, or by 0.004%.
    const std::int64_t length = backend.device ? 1'000'000 : 5000;
    const Array tenths{f32, {2}, {0.1F, -0.1F}};
    for (const int axis : {0, 1}) {
      const Array src =
          axis == 0 ? tenths.view({length, 2}, {0, 1}) : tenths.view({2, length}, {1, 0});
      const Array dst{f32, axis == 0 ? Shape{1, 2} : Shape{2, 1}};
      const auto recipe = [&](const Target& target) {
        return kernels::reduce(target, {f32, src.shape()}, Reduction::mean, axis);
      };
      solve(backend, {recipe, {src, dst}, dst, {dst.shape(), {0.1, -0.1}}, {.relative = 2e-5}},
            kernels::Blocks{1, 2, 1});
    }
  }
}

Problem softmax_of(DataType type, const Numbers& x, const std::optional<Shape>& hint = {},
                   bool is_in_place = false) {
  Numbers expected = x;
  for (auto row = expected.values.begin(); row != expected.values.end(); row += x.shape.back()) {
    const std::span values{row, row + x.shape.back()};
    const double top = std::ranges::max(values);
    double total = 0;
    for (const double value : values) total += std::exp(value - top);
    for (double& value : values) value = std::exp(value - top) / total;
  }
  const Array src = x.as(type);
  const Array dst = is_in_place ? src : Array{type, x.shape};
  return {[=, likely = hint.value_or(x.shape)](const Target& target) {
            return kernels::softmax(target, {type, likely});
          },
          {src, dst},
          dst,
          expected,
          rounding_of(type)};
}

/// Of rows, with the hint that each gets: the first fit a block, and the second do not.
const std::array<std::array<Shape, 2>, 2> row_shapes{
    {{{{2, 3, 13}, {2, 2, 13}}}, {{{3, 21}, {2, 8}}}}};

TEST_CASE("softmax takes rows that fit a block and longer ones") {
  for (const auto& [shape, hint] : row_shapes) {
    for (const DataType type : float_types)
      solve(softmax_of(type, Numbers::random(type, shape, 1), hint));
  }
  for (const Shape& shape : {Shape{1}, {0, 5}, {5, 0}})
    solve(softmax_of(f32, Numbers::random(f32, shape, 1)));
  solve_with_other_blocks(softmax_of(f32, Numbers::random(f32, {3, 13}, 1)));
}

TEST_CASE("softmax works in place") {
  for (const auto& [shape, hint] : row_shapes)
    solve(softmax_of(f32, Numbers::random(f32, shape, 1), hint, true));
}

TEST_CASE("softmax takes masked rows, and very negative ones" * doctest::test_suite("sample")) {
  for (const Backend& backend : kernel_backends()) {
    const std::int64_t length = backend.device ? 100000 : 300;
    const Numbers masked =
        Numbers::of({length}, [&](const Position& at) { return at[0] == length - 70 ? 10 : -inf; });
    solve(backend, softmax_of(f32, masked, Shape{length / 4}));
    solve(backend, softmax_of(f32, {{2}, {-2e5, -2e5}}));
  }
}

/// Layer norm, or RMS norm if it neither `centres` nor shifts.
Problem norm_of(DataType type, const Numbers& x, bool centres,
                const std::optional<Shape>& hint = {}, bool is_in_place = false) {
  constexpr float epsilon = 0.25F;
  const Numbers scale = Numbers::random(type, {x.shape.back()}, 2);
  const Numbers shift = Numbers::random(type, scale.shape, 3);
  const Numbers expected = Numbers::of(x.shape, [&](const Position& at) {
    std::vector<double> row = x.line(at, static_cast<int>(at.size()) - 1);
    const double mean = centres ? reduced(Reduction::mean, row) : 0;
    for (double& value : row) value = (value - mean) * (value - mean);
    return (x(at) - mean) / std::sqrt(reduced(Reduction::mean, row) + epsilon) * scale(at) +
           (centres ? shift(at) : 0);
  });
  const Array src = x.as(type);
  const Array dst = is_in_place ? src : Array{type, x.shape};
  const TensorInfo likely{type, hint.value_or(x.shape)};
  return {[=](const Target& target) {
            return centres ? kernels::layer_norm(target, likely)
                           : kernels::rms_norm(target, likely);
          },
          centres ? Arguments{src, scale.as(type), shift.as(type), dst, epsilon}
                  : Arguments{src, scale.as(type), dst, epsilon},
          dst, expected, rounding_of(type)};
}

TEST_CASE("layer norm and RMS norm take rows that fit a block and longer ones") {
  for (const bool centres : {true, false}) {
    for (const auto& [shape, hint] : row_shapes) {
      for (const DataType type : float_types)
        solve(norm_of(type, Numbers::random(type, shape, 1), centres, hint, type == f16));
    }
    solve(norm_of(f32, {{0, 5}}, centres));
  }
  solve(norm_of(f32, {{5, 0}}, true));
  solve_with_other_blocks(norm_of(f32, Numbers::random(f32, {3, 13}, 1), true));
}

TEST_CASE(
    "a large mean does not drown layer norm's variance, and halves' squares do not overflow") {
  for (const auto& [shape, hint] : row_shapes) {
    Problem problem = norm_of(
        f32, Numbers::random(f32, shape, 1).map([](double x) { return x + 10000; }), true, hint);
    problem.tolerance.absolute = 5e-3;  // The mean itself is rounded to 1e-3.
    solve(problem);
  }
  solve(
      norm_of(f16, Numbers::random(f16, {2, 7}, 1).map([](double x) { return x * 4096; }), false));
}

TEST_CASE("layer norm leaves only the shift of a constant row" * doctest::test_suite("sample")) {
  for (const Backend& backend : kernel_backends()) {
    for (const std::int64_t columns : {backend.device ? 768 : 13, backend.device ? 5001 : 21}) {
      const Numbers x = Numbers::of({3, columns}, [](const Position& at) {
        return std::array{0.7F, -1e-3F, 3e37F}.at(at[0]);
      });
      const Numbers shift = Numbers::random(f32, {columns}, 1);
      const Array dst{f32, x.shape};
      const auto recipe = [&](const Target& target) {
        return kernels::layer_norm(target, {f32, {1, backend.device ? 768 : 13}});
      };
      solve(backend,
            {recipe,
             {x.as(f32), Array{f32, {columns}, std::vector{1}}, shift.as(f32), dst, 1e-12F},
             dst,
             Numbers::of(x.shape, shift)});
    }
  }
}

TEST_CASE("a constant row costs the other rows of its group no accuracy") {
  const Numbers x{{4, 3}, {0.7F, 0.7F, 0.7F, 1e6, 0.25, -1e6, 0, 0, 0, -4096, -4096.5, -4095.5}};
  solve(norm_of(f32, x, true), {{4, 4}});
  solve(norm_of(f32, x, true), {{2, 2}});
}

TEST_CASE("softmax and the norms keep a NaN or an infinity to its own row") {
  for (const Shape& hint : {Shape{2, 16}, {2, 8}}) {
    const Numbers x = special_rows(9);
    solve(softmax_of(f32, x, hint));
    for (const bool centres : {true, false}) solve(norm_of(f32, x, centres, hint));
  }
}

TEST_CASE("reductions refuse shapes that do not match, integers, and axes that are not there") {
  const TensorInfo src{f32, {2, 3}};
  check_mismatch(kernels::reduce({}, src, Reduction::sum, 1), {{2, 3}, {4, 1}}, {0, 1});
  check_mismatch(kernels::softmax({}, src), {{2, 3}, {2, 4}}, {0, 1});
  check_mismatch(kernels::layer_norm({}, src), {{2, 3}, {3}, {4}, {2, 3}}, {0, 2}, {1.0F});
  check_mismatch(kernels::rms_norm({}, src), {{2, 3}, {3}, {4, 3}}, {0, 2}, {1.0F});
  check_error([&] { (void)kernels::reduce({}, src, Reduction::sum, -3); }, {"axis -3"});
  check_error([] { (void)kernels::softmax({}, {i32, {3}}); }, {"softmax", "i32"});
}

}  // namespace
}  // namespace tw::test
