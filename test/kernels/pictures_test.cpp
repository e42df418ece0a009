#include <algorithm>
#include <cmath>

#include "kernels/convolution.hpp"
#include "problem.hpp"
#include "tilewright/generate.hpp"

namespace tw::test {
namespace {

using kernels::ConvolutionOptions;
using kernels::Pooling;
using kernels::Sliding;

constexpr Sliding padded_by_one{.padding = {1, 1, 1, 1}};
constexpr Sliding lopsided{.stride = {2, 3}, .padding = {2, 0, 1, 3}, .dilation = {1, 2}};

/// Counts the places of the window one by one.
Shape slid_shape(const Shape& src, const Shape& window, const Sliding& sliding,
                 std::int64_t channels) {
  Shape shape{src[0], 0, 0, channels};
  for (const int axis : {0, 1}) {
    const std::int64_t end = sliding.padding[axis] + src[axis + 1] + sliding.padding[axis + 2];
    for (std::int64_t last = (window[axis] - 1) * sliding.dilation[axis]; last < end;
         last += sliding.stride[axis])
      ++shape[axis + 1];
  }
  return shape;
}

struct Tap {
  std::int64_t down, across, y, x;
};

/// Those of dst's pixel `at` that lie inside src.
std::vector<Tap> taps_of(const Position& at, const Shape& src, const Shape& window,
                         const Sliding& sliding) {
  std::vector<Tap> taps;
  for (std::int64_t down = 0; down < window[0]; ++down) {
    for (std::int64_t across = 0; across < window[1]; ++across) {
      const std::int64_t y =
          at[1] * sliding.stride[0] + down * sliding.dilation[0] - sliding.padding[0];
      const std::int64_t x =
          at[2] * sliding.stride[1] + across * sliding.dilation[1] - sliding.padding[1];
      if (y >= 0 && y < src[1] && x >= 0 && x < src[2]) taps.push_back({down, across, y, x});
    }
  }
  return taps;
}

Problem convolve(const TensorInfo& src, const Shape& filter, const ConvolutionOptions& options = {},
                 const std::optional<Shape>& hint = {}) {
  const Numbers x = Numbers::random(src.type, src.shape, 1);
  const Numbers weights = Numbers::random(src.type, filter, 2);
  const Numbers expected = Numbers::of(
      slid_shape(src.shape, filter, options.sliding, filter[3]), [&](const Position& at) {
        const std::int64_t first = at[3] / (filter[3] / options.groups) * filter[2];
        double sum = 0;
        for (const Tap& tap : taps_of(at, src.shape, filter, options.sliding)) {
          for (std::int64_t c = 0; c < filter[2]; ++c)
            sum += x({at[0], tap.y, tap.x, first + c}) * weights({tap.down, tap.across, c, at[3]});
        }
        return sum;
      });
  CHECK(options.sliding.output_shape(src.shape, {filter[0], filter[1]}, filter[3]) ==
        expected.shape);
  const TensorFormat format = src.format.value_or(TensorFormat{});
  const Array dst = Array{src.type, expected.shape}.in(format);
  return {[=](const Target& target) {
            return kernels::convolution(target, {src.type, hint.value_or(src.shape)}, filter,
                                        options);
          },
          {x.as(src.type).in(format), weights.as(src.type), dst},
          dst,
          expected};
}

/// Whether a depthwise convolution has a loop of so many steps.
bool loops_on_cpu(const Problem& problem, int steps) {
  const Target cpu = Target::named("cpu-avx2");
  const GeneratedKernel code = generate(problem.recipe(cpu).kernel({2, 8, 1}), cpu);
  return code.source().find(" < " + std::to_string(steps) + "; ++k") != std::string::npos;
}

TEST_CASE("convolution takes strides, padding and dilation") {
  for (const DataType type : float_types) {
    solve(convolve({type, {2, 4, 5, 3}}, {3, 3, 3, 5}, {padded_by_one}));
    solve(convolve({type, {1, 6, 9, 2}}, {3, 2, 2, 3}, {lopsided}));
  }
  solve(convolve({f32, {1, 5, 5, 6}}, {1, 1, 6, 7}, {{.stride = {2, 2}}}));
}

TEST_CASE("convolution takes sizes other than its hint, and other blocks") {
  solve(convolve({f32, {2, 5, 7, 3}}, {2, 2, 3, 2}, {}, Shape{1, 3, 4, 3}));
  solve(convolve({f32, {1, 4, 5, 7}}, {2, 1, 7, 9}, {}, Shape(4, dynamic)), {{8, 4, 4}});
  solve_with_other_blocks(convolve({f32, {1, 4, 5, 5}}, {1, 2, 5, 9}));
  solve_with_other_blocks(convolve({f32, {1, 6, 9, 5}}, {3, 2, 1, 5}, {lopsided, 5}));
}

TEST_CASE("a CPU's convolution takes several taps in one step") {
  const Problem stem = convolve({f32, {3, 7, 9, 3}}, {4, 2, 3, 5}, {lopsided});
  // One tap at a time, one row, two, and all four.
  for (const int k : {3, 6, 9, 24}) solve(stem, {{20, 8, k}});
  // The channels take two steps, of which the second passes their end.
  solve(convolve({f32, {1, 3, 4, 27}}, {2, 2, 27, 3}, {padded_by_one}), {{12, 4, 40}});
}

TEST_CASE("a convolution of small groups takes rows of several tiles and vectors" *
          doctest::test_suite("sample")) {
  solve(convolve({f32, {1, 2, 19, 20}}, {3, 3, 1, 20}, {padded_by_one, 20}));
  solve(convolve({f32, {1, 2, 19, 20}}, {1, 3, 4, 20},
                 {{.stride = {1, 2}, .padding = {0, 1, 0, 1}}, 5}));
  solve(convolve({f32, {1, 1, 9, 9}}, {1, 2, 1, 18}, {.groups = 9}));
}

TEST_CASE("a depthwise window's row may end in a shorter step") {
  const Sliding sliding{.padding = {0, 5, 0, 5}};
  const Problem two_rows = convolve({f32, {1, 2, 13, 5}}, {2, 11, 1, 5}, {sliding, 5});
  solve(two_rows);
  CHECK(loops_on_cpu(two_rows, 4));

  // The shorter step loads this pixel, but it lies past the first window.
  Problem problem = convolve({f32, {1, 1, 12, 2}}, {1, 11, 1, 2}, {.groups = 2});
  Numbers x = Numbers::random(f32, {1, 1, 12, 2}, 1);
  x.values.back() = problem.expected.values.back() = not_a_number;
  problem.arguments[0] = x.as(f32);
  solve(problem);
}

TEST_CASE("a CPU skips the taps that find only padding" * doctest::test_suite("sample")) {
  const Sliding atrous{.stride = {1, 2}, .padding = {8, 9, 9, 8}, .dilation = {8, 8}};
  const Target cpu = Target::named("cpu-avx2");
  const auto skips = [&](const Shape& src, const Sliding& sliding) {
    const kernels::Convolution how{cpu, {f32, src}, {3, 3, src[3], 64}, {sliding}, {}};
    return skips_padding(how, patch_for(how, dense_blocks(how, how.as_product())));
  };
  CHECK(skips({1, 9, 10, 33}, atrous));
  CHECK(skips({64, 1, 1, 256}, padded_by_one));
  CHECK_FALSE(skips({8, 56, 56, 256}, padded_by_one));

  for (const int groups : {1, 33}) {
    const TensorInfo src{f32, {1, 9, 10, 33}};
    const Shape filter{3, 3, 33 / groups, groups == 1 ? 5 : 33};
    Problem problem = convolve(src, filter, {atrous, groups});
    solve(problem);

    // The first tap meets src at few pixels. At the others it multiplies the padding's zero.
    Numbers weights = Numbers::random(f32, filter, 2);
    weights.values.front() = not_a_number;
    problem.arguments[1] = weights.as(f32);
    for (std::size_t at = 0; at < problem.expected.values.size(); at += filter[3])
      problem.expected.values[at] = not_a_number;
    solve(problem);
  }
}

TEST_CASE("convolution takes no pictures, and a picture smaller than its window") {
  solve(convolve({f32, {0, 4, 4, 2}}, {3, 3, 2, 2}));
  solve(convolve({f32, {1, 1, 4, 2}}, {3, 3, 2, 2}));
  solve(convolve({f32, {1, 0, 2, 2}}, {1, 1, 2, 2}, {padded_by_one}));
  solve(convolve({f32, {1, 4, 1, 2}}, {3, 3, 1, 2}, {.groups = 2}));
}

TEST_CASE("convolution keeps its groups apart") {
  for (const DataType type : float_types) {
    solve(convolve({type, {1, 3, 4, 6}}, {2, 2, 3, 10}, {.groups = 2}));
    solve(convolve({type, {2, 6, 9, 5}}, {3, 2, 1, 5}, {lopsided, 5}));
    solve(convolve({type, {1, 3, 4, 3}}, {3, 3, 1, 9}, {padded_by_one, 3}));
  }
  solve(convolve({f32, {1, 3, 3, 12}}, {1, 2, 6, 12}, {.groups = 2}), {{4, 4, 4}});
  solve(convolve({f32, {1, 3, 3, 6}}, {1, 2, 2, 3}, {.groups = 3}));
}

/// With a bias, a residual and a ReLU.
Problem convolve_with_epilogue(const TensorInfo& src, const Shape& filter, int groups = 1) {
  Problem problem =
      convolve(src, filter,
               {padded_by_one,
                groups,
                {kernels::add_tensor("bias", f32, 1), kernels::add_tensor("residual", src.type, 4),
                 kernels::apply(kernels::Activation::relu)}});
  const Numbers sums = problem.expected;
  const Numbers bias = Numbers::random(f32, {filter[3]}, 3);
  const Numbers residual = Numbers::random(src.type, sums.shape, 4);
  problem.arguments.emplace_back(bias.as(f32));
  problem.arguments.emplace_back(residual.as(src.type).in(problem.result.tensor().format));
  problem.expected = Numbers::of(sums.shape, [&](const Position& at) {
    return std::max(sums(at) + bias(at) + residual(at), 0.0);
  });
  return problem;
}

/// Runs a problem's arguments through `launch`, and gives the scratch memory that it took.
std::int64_t solve_by(const Launcher& launch, const Problem& problem) {
  std::vector<Tensor> tensors;
  for (const auto& each : problem.arguments) {
    const auto& array = std::get<Array>(each);
    tensors.push_back(on_device({array.shape(), array.doubles()}, array.type()));
  }
  const std::vector<Argument> arguments(tensors.begin(), tensors.end());
  launch(arguments);
  check_tensor(tensors[2], problem.expected, problem.tolerance);
  return launch.scratch_bytes(arguments);
}

TEST_CASE("convolution's launcher splits a deep one, and compiles once for a class of shapes" *
          doctest::test_suite("device")) {
  const Launcher launch = kernels::convolution_launcher(
      device(),
      {.sliding = padded_by_one,
       .epilogue = {kernels::add_tensor("bias", f32, 1), kernels::add_tensor("residual", f32, 4),
                    kernels::apply(kernels::Activation::relu)}});
  const std::int64_t channels = 512L * std::min(device().target().compute_units, 32);
  const std::int64_t bytes =
      solve_by(launch, convolve_with_epilogue({f32, {1, 1, 2, channels}}, {3, 3, channels, 4}));
  CHECK((bytes > 0) == (device().target().compute_units > 1));

  CHECK(solve_by(launch, convolve_with_epilogue({f32, {40, 2, 2, 2}}, {3, 3, 2, 4})) == 0);
  const std::int64_t compiled = device().cache_statistics().compiled;
  CHECK(solve_by(launch, convolve_with_epilogue({f32, {39, 2, 2, 2}}, {3, 3, 2, 4})) == 0);
  CHECK(device().cache_statistics().compiled == compiled);

  const auto tensor = [](const Shape& shape) { return device().allocate(f32, shape); };
  const Tensor wide = tensor({1, 1, 3, 4});
  check_error(
      [&] {
        launch(tensor({1, 1, 2, channels}), tensor({3, 3, channels, 4}), wide, tensor({4}), wide);
      },
      {"[1, 1, 3, 4]"});
}

TEST_CASE("each part of a split convolution sums its own steps") {
  for (const Backend& backend : {Backend{"a CPU", Target::named("cpu-avx2")}, emulated_h100()}) {
    const Problem problem = convolve({f16, {1, 4, 8, 32}}, {3, 3, 32, 16}, {padded_by_one});
    const kernels::Convolution how{
        *backend.target, {f16, {1, 4, 8, 32}}, {3, 3, 32, 16}, {padded_by_one}, {}};
    const Array parts{f32, {5, 1, 4, 8, 16}};
    backend.run(write_dense(how, {64, 16, 16}, true),
                {problem.arguments[0], problem.arguments[1], parts});
    std::vector<double> sums(problem.expected.values.size());
    for (std::size_t at = 0; const double each : parts.doubles()) sums[at++ % sums.size()] += each;
    CHECK(sums == problem.expected.values);
  }
}

TEST_CASE("a large 3x3 convolution takes Winograd's algorithm, and keeps its infinities" *
          doctest::test_suite("device")) {
  constexpr std::int64_t channels = 260;
  const Shape src{std::clamp(device().target().compute_units / 4, 1, 32), 27, 29, channels};
  const Sliding sliding{.padding = {1, 0, 2, 1}};
  const auto wave = [](const Shape& shape, double pace) {
    Numbers numbers{shape, std::vector<double>(shape[0] * shape[1] * shape[2] * shape[3])};
    for (double at = 0; double& each : numbers.values)
      each = static_cast<float>(std::sin(at++ * pace));
    return numbers;
  };
  Numbers x = wave(src, 0.77);
  const Numbers weights = wave({3, 3, channels, channels - 3}, 1.31);
  x.values[(5 * src[2] + 6) * channels] = inf;
  x.values[(9 * src[2] + 1) * channels + 1] = not_a_number;

  const Shape shape = slid_shape(src, weights.shape, sliding, weights.shape[3]);
  const Tensor dst = device().allocate(f32, shape);
  const std::vector<Argument> arguments{on_device(x, f32), on_device(weights, f32), dst};
  const Launcher launch = kernels::convolution_launcher(device(), {sliding});
  launch(arguments);
  CHECK(launch.scratch_bytes(arguments) > 4 * dst.element_count() * 4);

  const std::vector<float> found = dst.download<float>();
  for (std::int64_t pixel = 0; pixel < shape[1] * shape[2]; ++pixel) {
    const std::int64_t channel = pixel * 41 % shape[3];
    double sum = 0;
    for (const Tap& tap :
         taps_of({0, pixel / shape[2], pixel % shape[2]}, src, weights.shape, sliding)) {
      for (std::int64_t c = 0; c < channels; ++c) {
        sum += x.values[(tap.y * src[2] + tap.x) * channels + c] *
               weights.values[((tap.down * 3 + tap.across) * channels + c) * shape[3] + channel];
      }
    }
    const double own = found[pixel * shape[3] + channel];
    const bool matches =
        std::isnan(sum) ? std::isnan(own) : own == sum || std::abs(own - sum) < 1e-3;
    REQUIRE_MESSAGE(matches, "pixel ", pixel, " is ", own, ", not ", sum);
  }
}

TEST_CASE("convolution takes an epilogue" * doctest::test_suite("sample")) {
  solve(convolve_with_epilogue({f32, {1, 3, 5, 4}}, {3, 3, 4, 8}));
}

TEST_CASE("convolution adds a residual in place" * doctest::test_suite("sample")) {
  Problem problem = convolve_with_epilogue({f32, {2, 3, 5, 4}}, {3, 3, 4, 8});
  problem.result = std::get<Array>(problem.arguments.back());
  problem.arguments[2] = problem.result;
  solve(problem, {{4, 4, 4}});
}

TEST_CASE("convolution runs on textures") {
  for (const DataType type : float_types) {
    solve(convolve_with_epilogue({type, {2, 3, 3, 3}, Storage::texture_2d}, {3, 3, 3, 6}));
    solve(convolve_with_epilogue({type, {1, 3, 5, 6}, Storage::texture_2d}, {3, 3, 1, 6}, 6));
  }
  const TensorInfo src{f32, {1, 3, 3, 6}, Storage::texture_2d};
  solve(convolve(src, {1, 2, 3, 8}, {.groups = 2}));
  // Where groups share a texel, a device stores through a buffer.
  for (const Backend& backend : kernel_backends()) {
    if (backend.device) solve(backend, convolve(src, {1, 2, 3, 10}, {.groups = 2}));
  }
}

TEST_CASE("convolution takes an H100's tensor cores" * doctest::test_suite("host")) {
  const Backend h100 = emulated_h100();
  for (const Problem& problem : {convolve({f16, {1, 7, 7, 16}}, {2, 2, 16, 64}, {padded_by_one}),
                                 convolve_with_epilogue({f16, {1, 3, 5, 3}}, {3, 3, 3, 16})}) {
    check_tensor_cores(*h100.target, problem);
    solve(h100, problem);
  }
}

TEST_CASE("AMX reads a convolution's windows where they lie, or else a copy" *
          doctest::test_suite("sample")) {
  // The name of a load ends in the words between its rows.
  const auto check = [](const Shape& src, const Sliding& sliding, std::string_view load) {
    const Problem problem = convolve({bf16, src}, {3, 3, src[3], 20}, {sliding});
    solve_on_amx(problem, load);
    solve(problem);
  };
  check({1, 3, 14, 32}, padded_by_one, "tileloadd_4_16(");
  check({1, 5, 12, 8}, {.stride = {1, 2}, .padding = {1, 2, 1, 2}, .dilation = {1, 2}},
        "tileloadd_4_8(");
  check({1, 5, 5, 32}, padded_by_one, "tileloadd_4_144(");
}

TEST_CASE("a CPU's dilated depthwise window shares its loads along a row") {
  const auto dilated = [](int stride, int dilation) {
    return convolve(
        {f32, {1, 3, 23, 8}}, {2, 5, 1, 8},
        {.sliding = {.stride = {1, stride}, .padding = {1, 3, 0, 8}, .dilation = {1, dilation}},
         .groups = 8});
  };
  for (const auto& [stride, dilation] : {std::pair{1, 2}, {2, 2}, {4, 2}, {2, 4}, {2, 3}})
    solve(dilated(stride, dilation), kernels::Blocks{4, 8, 1});
  CHECK(loops_on_cpu(dilated(1, 2), 2));
  CHECK(loops_on_cpu(dilated(1, 9), 10));
}

TEST_CASE("convolution takes other vendors' matrix units" * doctest::test_suite("vendors")) {
  for (const Backend& backend : backends()) {
    for (const Problem& problem :
         {convolve({f16, {1, 4, 5, 16}}, {2, 2, 16, 20}, {padded_by_one}),
          convolve_with_epilogue({f16, {1, 3, 5, 24}}, {3, 3, 12, 20}, 2)}) {
      if (backend.target->matrix_unit != Target::MatrixUnit::none)
        check_tensor_cores(*backend.target, problem);
      solve(backend, problem);
    }
  }
}

TEST_CASE("convolution takes patches that span pictures, by TMA if there is any") {
  const Problem problem = convolve({f16, {3, 4, 7, 24}}, {2, 2, 24, 16},
                                   {.sliding = {.padding = {1, 1, 1, 1}, .dilation = {2, 2}}});
  const Backend h100 = emulated_h100();
  const kernels::Blocks blocks{64, 16, 16};
  const Kernel kernel = problem.recipe(*h100.target).kernel(blocks);
  const std::string source =
      generate(kernel, *h100.target, {.facts = true_facts(kernel, problem.arguments)}).source();
  CHECK(source.find("tw_tma_load_4d(&src_stages") != std::string::npos);
  for (const Backend& backend : matrix_backends()) solve(backend, problem, blocks);
}

Problem pooled(const TensorInfo& src, Pooling pooling, std::array<int, 2> window,
               const Sliding& sliding, const std::optional<Shape>& hint = {}) {
  // All are negative, so that no padding can pass for the greatest.
  const Numbers x =
      Numbers::random(src.type, src.shape, 1).map([](double value) { return value - 3; });
  const Shape extents{window[0], window[1]};
  const Numbers expected =
      Numbers::of(slid_shape(src.shape, extents, sliding, src.shape[3]), [&](const Position& at) {
        const std::vector<Tap> taps = taps_of(at, src.shape, extents, sliding);
        double greatest = -inf;
        double sum = 0;
        for (const Tap& tap : taps) {
          greatest = std::max(greatest, x({at[0], tap.y, tap.x, at[3]}));
          sum += x({at[0], tap.y, tap.x, at[3]});
        }
        if (pooling == Pooling::max) return greatest;
        return sum / static_cast<double>(pooling == Pooling::average ? std::ssize(taps)
                                                                     : extents[0] * extents[1]);
      });
  const TensorFormat format = src.format.value_or(TensorFormat{});
  const Array dst = Array{src.type, expected.shape}.in(format);
  return {[=](const Target& target) {
            return kernels::pool(target, {src.type, hint.value_or(src.shape)}, pooling, window,
                                 sliding);
          },
          {x.as(src.type).in(format), dst},
          dst,
          expected,
          rounding_of(src.type)};
}

TEST_CASE("pool takes the greatest or the average, with or without the padding") {
  for (const Pooling pooling : {Pooling::max, Pooling::average, Pooling::average_with_padding}) {
    for (const DataType type : float_types)
      solve(pooled({type, {2, 5, 8, 5}}, pooling, {3, 3}, lopsided, Shape{1, 1, 1, 2}));
  }
  solve(pooled({f32, {1, 3, 3, 6}, Storage::texture_2d}, Pooling::average, {3, 3}, {}));
  solve(pooled({f32, {1, 5, 6, 6}, Storage::texture_2d}, Pooling::max, {3, 3},
               {{2, 2}, {1, 1, 1, 1}}));
  solve(pooled({f32, {1, 2, 5, 3}}, Pooling::max, {3, 3}, {}));
  solve(pooled({f32, {1, 3, 3, 0}}, Pooling::max, {2, 2}, {}));
  solve_with_other_blocks(pooled({f32, {1, 5, 8, 5}}, Pooling::average, {3, 3}, lopsided));
}

TEST_CASE("a NaN or an infinity comes through pool, wherever it lies in the window") {
  const Numbers x{{1, 1, 8, 1}, {1, not_a_number, 2, 3, -inf, -inf, inf, 4}};
  const auto check_pool = [&](Pooling pooling, const std::vector<double>& expected) {
    const Array dst{f32, {1, 1, 7, 1}};
    solve({[&](const Target& target) {
             return kernels::pool(target, {f32, x.shape}, pooling, {1, 2});
           },
           {x.as(f32), dst},
           dst,
           {dst.shape(), expected},
           rounding_of(f32)});
  };
  check_pool(Pooling::max, {not_a_number, not_a_number, 3, 3, -inf, inf, inf});
  check_pool(Pooling::average, {not_a_number, not_a_number, 2.5, -inf, -inf, not_a_number, inf});
}

Problem resized(const TensorInfo& src, Filter filter, std::int64_t height, std::int64_t width) {
  const Numbers x = Numbers::random(src.type, src.shape, 1);
  const Shape shape{src.shape[0], height, width, src.shape[3]};
  const Numbers expected = Numbers::of(shape, [&](const Position& at) {
    const auto weight = [&](int axis, std::int64_t pixel) {
      const double centre = static_cast<double>((2 * at[axis] + 1) * src.shape[axis]) /
                            static_cast<double>(2 * shape[axis]);
      const auto own = static_cast<double>(pixel);
      if (filter == Filter::nearest) return std::floor(centre) == own ? 1.0 : 0.0;
      return std::max(
          1 - std::abs(std::clamp(centre - 0.5, 0.0, static_cast<double>(src.shape[axis] - 1)) -
                       own),
          0.0);
    };
    double sum = 0;
    for (std::int64_t row = 0; row < src.shape[1]; ++row) {
      for (std::int64_t column = 0; column < src.shape[2]; ++column)
        sum += weight(1, row) * weight(2, column) * x({at[0], row, column, at[3]});
    }
    return src.type == u8 ? std::nearbyint(sum) : sum;
  });
  const TensorFormat format = src.format.value_or(TensorFormat{});
  const Array dst = Array{src.type, shape}.in(format);
  return {[=](const Target& target) {
            return kernels::resize(target, {src.type, {1, 1, 1, 2}}, filter);
          },
          {x.as(src.type).in(format), dst},
          dst,
          expected,
          rounding_of(src.type)};
}

TEST_CASE("resize enlarges and shrinks") {
  for (const Filter filter : {Filter::nearest, Filter::linear}) {
    for (const DataType type : float_types) solve(resized({type, {2, 3, 7, 5}}, filter, 5, 4));
    solve(resized({u8, {1, 2, 3, 3}}, filter, 4, 6));
    solve(resized({f32, {1, 2, 3, 3}}, filter, 0, 2));
    solve(resized({f32, {1, 4, 1, 3}, Storage::texture_2d}, filter, 2, 3));
    solve_with_other_blocks(resized({f32, {1, 2, 3, 3}}, filter, 3, 5));
  }
}

TEST_CASE("resize finds the nearest pixel where the product of the widths passes 32 bits") {
  constexpr std::int64_t from = 100003;
  constexpr std::int64_t to = 50021;
  for (const Backend& backend : kernel_backends()) {
    if (!backend.device) continue;
    const Numbers x = Numbers::of({1, 1, from, 1}, [](const Position& at) { return at[2]; });
    const Array dst{f32, {1, 1, to, 1}};
    solve(backend, {[&](const Target& target) {
                      return kernels::resize(target, {f32, x.shape}, Filter::nearest);
                    },
                    {x.as(f32), dst},
                    dst,
                    Numbers::of(dst.shape(), [](const Position& at) {
                      return (2 * at[2] + 1) * from / (2 * to);
                    })});
  }
}

TEST_CASE("resize refuses widths at which it would miss the nearest pixel" *
          doctest::test_suite("host")) {
  const Array src = Array{u8, {1}}.view({1, 1, std::int64_t{1} << 29, 1}, {0, 0, 0, 0});
  const Array dst{u8, {1, 1, 1 << 20, 1}};
  const Kernel kernel = kernels::resize({}, {u8, src.shape()}, Filter::nearest).kernel();
  check_error([&] { backends().front().run(kernel, {src, dst}); }, {"too large"});
}

TEST_CASE("kernels over pictures refuse shapes that do not match, and windows that make no sense") {
  const TensorInfo src{f32, {1, 4, 4, 2}};
  const Shape filter{3, 3, 2, 5};
  const kernels::Recipe convolution = kernels::convolution({}, src, filter);
  check_mismatch(convolution, {{1, 4, 4, 3}, filter, {1, 2, 2, 5}}, {0, 1});
  check_mismatch(convolution, {src.shape, filter, {1, 2, 2, 4}}, {1, 2});
  check_mismatch(convolution, {src.shape, filter, {1, 2, 3, 5}}, {0, 2});
  check_mismatch(convolution, {src.shape, filter, {2, 2, 2, 5}}, {0, 2});
  check_mismatch(kernels::pool({}, src, Pooling::max, {2, 2}), {src.shape, {1, 2, 3, 2}}, {0, 1});
  check_mismatch(kernels::pool({}, src, Pooling::max, {2, 2}), {src.shape, {1, 3, 3, 4}}, {0, 1});
  check_mismatch(kernels::resize({}, src, Filter::linear), {src.shape, {1, 3, 3, 4}}, {0, 1});
  check_mismatch(kernels::resize({}, src, Filter::nearest), {{1, 0, 4, 2}, src.shape}, {0, 1});
  check_error([&] { (void)kernels::convolution({}, src, {3, 3, 2}); }, {"weights", "[3, 3, 2]"});
  check_error([&] { (void)kernels::convolution({}, src, filter, {.groups = 2}); },
              {"2 groups", "5 channels"});
  check_error([&] { (void)kernels::convolution({}, {f32, {4, 4, 2}}, filter); }, {"4 axes, not 3"});
  check_error([&] { (void)kernels::pool({}, src, Pooling::max, {2, 2}, {.stride = {0, 1}}); },
              {"stride 0x1"});
  check_error([&] { (void)kernels::pool({}, {boolean, src.shape}, Pooling::average, {2, 2}); },
              {"bool"});
}

}  // namespace
}  // namespace tw::test
