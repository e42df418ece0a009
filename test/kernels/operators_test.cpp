// `./dev onnx` judges these kernels' options. Here they meet each back end, past one block.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "problem.hpp"

namespace tw::test {
namespace {

using Formula = std::function<double(const Position&)>;
using Maker = std::function<kernels::Recipe(const Target&)>;

/// `inputs` come before the result.
Problem posed(Maker recipe, Arguments inputs, const TensorInfo& result, const Formula& formula,
              const Arguments& after = {}) {
  const Array dst{result.type, result.shape};
  inputs.emplace_back(dst);
  inputs.insert(inputs.end(), after.begin(), after.end());
  return {std::move(recipe), inputs, dst, Numbers::of(result.shape, formula), rounding_of(f32)};
}

double log_sum_exp(const std::vector<double>& line) {
  return std::log(std::accumulate(line.begin(), line.end(), 0.0,
                                  [](double sum, double x) { return sum + std::exp(x); }));
}

TEST_CASE("log-sum-exp and log-softmax do not overflow") {
  const Numbers x = Numbers::random(f32, {3, 70}, 1).map([](double each) { return 200 + each; });
  solve(posed(
      [](const Target& target) {
        return kernels::reduce(target, {f32, {3, 8}}, kernels::Reduction::log_sum_exp, 1);
      },
      {x.as(f32)}, {f32, {3, 1}}, [&](const Position& at) { return log_sum_exp(x.line(at, 1)); }));
  solve(posed([](const Target& target) { return kernels::log_softmax(target, {f32, {3, 8}}); },
              {x.as(f32)}, {f32, x.shape},
              [&](const Position& at) { return x(at) - log_sum_exp(x.line(at, 1)); }));
}

TEST_CASE("arg_reduce takes the last of equal elements if it is told to") {
  const Numbers x = Numbers::random(f32, {70, 3}, 2);
  solve(posed(
      [](const Target& target) {
        return kernels::arg_reduce(target, {f32, {8, 3}}, kernels::Reduction::max, 0,
                                   kernels::Tie::last);
      },
      {x.as(f32)}, {i32, {1, 3}},
      [&](const Position& at) {
        const std::vector<double> line = x.line(at, 0);
        std::size_t last = 0;
        for (std::size_t i = 0; i < line.size(); ++i) last = line[i] >= line[last] ? i : last;
        return last;
      }));
}

TEST_CASE("an extent of 1 broadcasts at the launch, also beside an operand that is in place") {
  const Numbers x = Numbers::random(f32, {5, 9}, 3);
  const Maker add = [](const Target& target) {
    return kernels::binary(target, {f32, {4, 8}}, {f32, {4, 8}}, kernels::Binary::add);
  };
  for (const Shape& shape : {Shape{1, 9}, Shape{5, 1}, Shape{1, 1}}) {
    const Numbers y = Numbers::random(f32, shape, 4);
    const Problem problem = posed(add, {x.as(f32), y.as(f32)}, {f32, x.shape},
                                  [&](const Position& at) { return x(at) + y(at); });
    solve(problem);
    const Tensor sum = on_device(x, f32);
    device().compile(add(device().target()).kernel())(sum, on_device(y, f32), sum);
    check_tensor(sum, problem.expected);
  }
}

TEST_CASE("convert takes a low-bit type") {
  const Numbers x = Numbers::random(f32, {3, 10}, 5);
  solve(posed([](const Target& target) { return kernels::convert(target, {f8e4m3, {3, 10}}, f32); },
              {x.as(f8e4m3)}, {f32, x.shape}, x));
}

TEST_CASE("gather_elements counts a negative index from the end") {
  const Numbers x = Numbers::random(f32, {4, 9}, 6);
  const Numbers indices =
      Numbers::of({7, 9}, [](const Position& at) { return (at[0] * 3 + at[1]) % 8 - 4; });
  solve(posed(
      [](const Target& target) { return kernels::gather_elements(target, {f32, {4, 9}}, 0); },
      {x.as(f32), indices.as(i32)}, {f32, indices.shape},
      [&](const Position& at) { return x({(static_cast<int>(indices(at)) + 4) % 4, at[1]}); }));
}

TEST_CASE("a transposed convolution adds each pixel's window") {
  const Numbers x = Numbers::random(f32, {1, 3, 4, 5}, 7);
  const Numbers weights = Numbers::random(f32, {3, 3, 5, 6}, 8);
  const auto formula = [&](const Position& at) {
    const Numbers terms = Numbers::of(x.shape, [&](const Position& from) {
      const std::int64_t dy = at[1] - 2 * from[1];
      const std::int64_t dx = at[2] - 2 * from[2];
      return std::min(dy, dx) < 0 || std::max(dy, dx) > 2
                 ? 0
                 : x(from) * weights({dy, dx, from[3], at[3]});
    });
    return std::accumulate(terms.values.begin(), terms.values.end(), 0.0);
  };
  solve(posed(
      [&](const Target& target) {
        return kernels::transposed_convolution(target, {f32, x.shape}, weights.shape,
                                               {.sliding = {.stride = {2, 2}}});
      },
      {x.as(f32), weights.as(f32)}, {f32, {1, 7, 9, 6}}, formula));
}

TEST_CASE("a pool of volumes may round its size up") {
  const Numbers x = Numbers::random(i8, {1, 3, 5, 4, 3}, 9);
  const auto formula = [&](const Position& at) {
    const Numbers window = Numbers::of({2, 2, 2}, [&](const Position& tap) {
      return x({0, std::min<std::int64_t>(2 * at[1] + tap[0], 2),
                std::min<std::int64_t>(2 * at[2] + tap[1], 4), 2 * at[3] + tap[2], at[4]});
    });
    return std::ranges::max(window.values);
  };
  solve(posed(
      [&](const Target& target) {
        return kernels::pool_3d(target, {i8, x.shape}, kernels::Pooling::max, {2, 2, 2},
                                {.stride = {2, 2, 2}, .rounds_up = true});
      },
      {x.as(i8)}, {i8, {1, 2, 3, 2, 3}}, formula));
}

TEST_CASE("resample joins the corners with straight lines") {
  const Numbers x = Numbers::random(f32, {6, 5}, 10);
  const kernels::Resampling how{.coordinates = kernels::Resampling::Coordinates::align_corners};
  solve(
      posed([&](const Target& target) { return kernels::resample(target, {f32, x.shape}, 0, how); },
            {x.as(f32)}, {f32, {11, 5}},
            [&](const Position& at) {
              return (x({at[0] / 2, at[1]}) + x({(at[0] + 1) / 2, at[1]})) / 2;
            }));
}

TEST_CASE("group_norm takes each run of channels over all positions") {
  const Numbers x = Numbers::random(f32, {2, 37, 6}, 11);
  const Numbers scale = Numbers::random(f32, {6}, 12);
  const auto formula = [&](const Position& at) {
    const std::vector<double> group = Numbers::of({37, 3}, [&](const Position& in) {
                                        return x({at[0], in[0], at[2] / 3 * 3 + in[1]});
                                      }).values;
    const double mean = std::accumulate(group.begin(), group.end(), 0.0) / 111;
    const double variance =
        std::inner_product(group.begin(), group.end(), group.begin(), 0.0) / 111 - mean * mean;
    return ((x(at) - mean) / std::sqrt(variance + 0.25) + 1) * scale(at);
  };
  solve(posed([&](const Target& target) { return kernels::group_norm(target, {f32, x.shape}, 3); },
              {x.as(f32), scale.as(f32), scale.as(f32)}, {f32, x.shape}, formula, {0.25F}));
}

}  // namespace
}  // namespace tw::test
