// What holds for all the ready-made kernels.

#include <set>

#include "problem.hpp"
#include "tilewright/generate.hpp"

namespace tw::test {
namespace {

TEST_CASE("a result that overlaps an input is refused" * doctest::test_suite("sample")) {
  using namespace kernels;
  const TensorInfo matrix{f32, {4, 4}};
  const TensorInfo picture{f32, {1, 1, 4, 4}};
  const Array both{f32, picture.shape, std::vector{1}};
  const Array other{f32, picture.shape, std::vector{1}};
  const Array square = both.view({4, 4}, {4, 1});
  const Array other_square = other.view({4, 4}, {4, 1});
  const Array indices{i32, {4}, std::vector{0}};
  const std::vector<std::pair<Recipe, Arguments>> launches{
      {gemm({}, {}), {square, other_square, square}},
      {gemm({}, {}), {other_square, square, square}},
      {convolution({}, picture, {1, 1, 4, 4}), {both, other, both}},
      {convolution({}, picture, {1, 1, 4, 4}), {other, both, both}},
      {convolution({}, picture, {1, 1, 1, 4}, {.groups = 4}),
       {both, other.view({1, 1, 1, 4}, {4, 4, 4, 1}), both}},
      {pool({}, picture, Pooling::max, {1, 1}), {both, both}},
      {resize({}, picture, Filter::linear), {both, both}},
      {transpose({}, matrix), {square, square}},
      {gather({}, matrix, 0), {square, indices, square}},
      {gather({}, {i32, {4}}, 0), {Array{i32, {4}}, indices, indices}},
      {reduce({}, matrix, Reduction::sum, 0), {square, both.view({1, 4}, {4, 1}, 12)}},
      {attention({}, f32, 4), {other, both, other, both}},
      {attention({}, f32, 4), {other, other, both, both}},
      {binary({}, matrix, {f32, {1, 4}}, Binary::subtract),
       {square, both.view({1, 4}, {4, 1}), square}},
      {binary({}, matrix, matrix, Binary::add), {square, both.view({4, 4}, {1, 4}), square}},
      {softmax({}, matrix), {both.view({3, 4}, {4, 1}), both.view({3, 4}, {4, 1}, 4)}},
      {gemm({}, {.beta = true}),
       {other_square, other_square, square, 1.0F, both.view({4, 4}, {1, 4})}},
      {gemm({}, {.epilogue = {add_tensor("bias", f32, 1)}}),
       {other_square, other_square, square, both.view({4}, {1})}},
  };
  for (const Backend& backend : kernel_backends()) {
    for (const auto& launch : launches) {
      INFO(launch.first.name(), " on ", backend.name);
      check_error([&] { backend.run(launch.first.kernel({1, 4, 4}), launch.second); },
                  {"cannot work in place"});
    }
  }
}

TEST_CASE("a result may be the other columns of its input's matrix" *
          doctest::test_suite("sample")) {
  const Array matrix{f32, {2, 4}, {1, 2, 0, 0, 3, 4, 0, 0}};
  const Array right = matrix.view({2, 2}, {4, 1}, 2);
  solve({[](const Target& target) { return kernels::transpose(target, {f32, {2, 2}}); },
         {matrix.view({2, 2}, {4, 1}), right},
         right,
         {{2, 2}, {1, 3, 2, 4}}});
}

TEST_CASE("errors name the caller's line" * doctest::test_suite("device")) {
  using namespace kernels;
  const auto check_line = [](const std::function<void()>& action, std::string_view reason,
                             SourceLocation here = SourceLocation::current()) {
    CHECK(check_error(action, {"recipes_test.cpp:", reason}) == here.line());
  };
  const Tensor x = device().allocate(f32, {2, 3});
  const Tensor y = device().allocate(f32, {2, 4});
  const Launcher launch = device().compile(softmax(device().target(), {f32, {2, 3}}).kernel());
  check_line([&] { launch(x, y); }, "[2, 4]");
  check_line([&] { Gemm{device()}(x, x, y); }, "a column for each row");
  check_line([] { (void)gemm({}, {}).kernel({4, 0, 4}); }, "positive");
  check_line([] { (void)lower(gemm({}, {}).kernel({256, 256, 64}), {}); }, "local memory");
  check_line([] { (void)activate({}, {i32, {4}}, Activation::gelu).kernel(); }, "gelu");
  const Piece bias = add_tensor("bias", f32, 3);
  check_line([&] { (void)gemm({}, {.epilogue = {bias}}).kernel(); }, "bias");
  const Launcher biased =
      device().compile(gemm({}, {.epilogue = {add_tensor("bias", f32, 1)}}, {2, 4, 3}).kernel());
  const Tensor b = device().allocate(f32, {3, 4});
  check_line([&] { biased(x, b, y, device().allocate(f32, {5})); }, "bias");
}

TEST_CASE("a CPU's blocks cover whole texels if the hint has them" * doctest::test_suite("host")) {
  using namespace kernels;
  const Target cpu = Target::named("cpu-avx2");
  const TensorFormat texture{Storage::texture_2d};
  for (const std::int64_t channels : {1, 3, 6, 50}) {
    const TensorInfo x{f32, {1, 5, channels, channels}, texture};
    for (const Recipe& recipe :
         {activate(cpu, x, Activation::relu), softmax(cpu, x), reduce(cpu, x, Reduction::sum, 1),
          transpose(cpu, x), transpose(cpu, x, {1, 0, 2, 3}), pool(cpu, x, Pooling::max, {1, 1})}) {
      INFO(recipe.name(), " of ", channels);
      CHECK_NOTHROW((void)lower(recipe.kernel(), cpu, {{.tensors = {2, {.format = texture}}}}));
    }
  }
}

TEST_CASE("thousands of sequence lengths share a few kernels" * doctest::test_suite("host")) {
  for (const char* name : {"cpu-avx2", "nvidia-h100"}) {
    const Target target = Target::named(name);
    std::set<std::array<int, 3>> distinct;
    for (std::int64_t tokens = 2; tokens <= 8192; ++tokens) {
      const auto [m, n, k] = kernels::product_blocks(target, f16, {tokens, 3072, 768});
      distinct.insert({m, n, k});
      // Coarse classes must not pad a product much.
      if (tokens >= 256) CHECK((tokens + m - 1) / m * m <= tokens * 3 / 2);
    }
    CHECK(distinct.size() <= 16);
  }
}

TEST_CASE("a product's blocks keep all of a CPU's cores busy" * doctest::test_suite("host")) {
  Target target = Target::named("cpu-avx2");
  for (const int cores : {2, 6, 16}) {
    target.compute_units = cores;
    for (const std::int64_t rows : {197, 1089, 3136}) {
      const auto [m, n, k] = kernels::product_blocks(target, f32, {rows, 256, 2304});
      const std::int64_t groups = (rows + m - 1) / m * ((255 + n) / n);
      const std::int64_t waves = (groups + cores - 1) / cores;
      CHECK(waves * cores * m * n <= rows * 256 * 3 / 2);
    }
  }
}

TEST_CASE("a short product's blocks fit a CPU's nearest cache" * doctest::test_suite("host")) {
  const Target target = Target::named("cpu-avx512");
  const auto bytes = [&](std::int64_t depth) {
    const auto blocks = kernels::product_blocks(target, f32, {4096, 4096, depth});
    return blocks.m * blocks.n * 4;
  };
  CHECK(bytes(8) <= 32768);
  CHECK(bytes(1024) > 4 * 32768);
}

TEST_CASE("recipes that differ in an option have different names" * doctest::test_suite("host")) {
  using namespace kernels;
  const TensorInfo x{f32, {1, 8, 8, 4}};
  const Recipe own = elementwise({}, {x}, [](const std::vector<Value>& each) { return -each[0]; });
  // Tuning files hold these.
  const std::vector<std::pair<Recipe, std::string>> names{
      {own, "elementwise"},
      {own.named("negate"), "negate"},
      {gemm({}, {}), "gemm_nn"},
      {gemm({}, {.transpose_b = true, .precision = Precision::tf32, .beta = true}),
       "gemm_nt_tf32_beta"},
      {gemm({}, {.type = i8, .zero_points = true}), "gemm_nn_zero_points"},
      {convolution({}, x, {3, 3, 2, 4}, {{.stride = {2, 2}}, 2}),
       "convolution_3x3_stride2x2_groups2"},
      {convolution({}, x, {3, 3, 1, 4}, {.groups = 4}), "depthwise_convolution_3x3"},
      {binary({}, x, x, Binary::add), "binary_add"},
      {binary({}, x, x, Binary::pow), "binary_pow"},
      {activate({}, x, Activation::relu), "activate_relu"},
      {activate({}, x, Activation::hard_swish), "activate_hard_swish"},
      {convert({}, x, f16), "convert_f16"},
      {reduce({}, x, Reduction::sum, 1), "reduce_sum_axis1"},
      {reduce({}, x, Reduction::max, -1), "reduce_max_axis3"},
      {pool({}, x, Pooling::max, {2, 3}), "pool_max_2x3"},
      {pool({}, x, Pooling::average, {3, 3}, {{2, 1}, {0, 1, 2, 3}, {1, 2}}),
       "pool_average_3x3_stride2x1_padding0x1x2x3_dilation1x2"},
      {resize({}, x, Filter::nearest), "resize_nearest"},
      {transpose({}, x), "transpose_0132"},
      {gather({}, x, 2), "gather_axis2"},
      {attention({}, f16, 80), "attention_head80"},
      {attention({}, f16, 128, {.causal = true}), "attention_head128_causal"},
  };
  for (const auto& each : names) CHECK(each.first.name() == each.second);
  CHECK(own.named("negate").kernel().dump() == own.kernel().dump());
}

}  // namespace
}  // namespace tw::test
