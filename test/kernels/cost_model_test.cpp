// The blocks that the cost model chooses for attention and for sliding windows.

#include <set>
#include <tuple>

#include "kernels/attention_plan.hpp"
#include "problem.hpp"

namespace tw::test {
namespace {

/// `sizes` are the batch, the heads of queries and of keys, the queries, the keys and the head
/// size.
kernels::AttentionPlan plan_of(const char* target, DataType type,
                               const std::array<std::int64_t, 6>& sizes) {
  const auto [batch, heads, key_heads, queries, keys, size] = sizes;
  return kernels::plan_attention(Target::named(target), {type, {batch, heads, queries, size}},
                                 {batch, key_heads, keys, size}, {}, true, {});
}

TEST_CASE("attention's blocks follow the amount of work" * doctest::test_suite("host")) {
  const kernels::AttentionPlan large = plan_of("nvidia-h100", f16, {4, 16, 16, 4096, 4096, 128});
  CHECK(large.blocks.m * large.blocks.n == 128 * 128);
  CHECK(large.parts == 1);
  // Smaller blocks give idle units something to do.
  CHECK(plan_of("nvidia-h100", f32, {16, 12, 12, 512, 512, 64}).blocks.m == 128);
  CHECK(plan_of("nvidia-h100", f32, {1, 12, 12, 197, 197, 64}).blocks.m == 32);

  for (const char* name : {"nvidia-h100", "cpu-avx2"}) {
    INFO(std::string{name});
    const kernels::AttentionPlan decoding = plan_of(name, f32, {1, 4, 1, 1, 100'000, 128});
    CHECK(decoding.blocks.m == 4);
    CHECK(decoding.blocks.n >= 128);
    CHECK(2 * decoding.parts > Target::named(name).compute_units);
  }
}

TEST_CASE("thousands of lengths and batches share a few attention kernels" *
          doctest::test_suite("host")) {
  for (const char* name : {"nvidia-h100", "nvidia-a100", "cpu-avx2", "mali-g710"}) {
    for (const DataType type : {f16, f32}) {
      INFO(name_of(type), " on ", std::string{name});
      const auto count_kernels = [&](const auto& sizes_for) {
        std::set<std::tuple<int, int, bool>> distinct;
        for (std::int64_t number = 257; number < 8000; number += 7) {
          const kernels::AttentionPlan plan = plan_of(name, type, sizes_for(number));
          distinct.emplace(plan.blocks.m, plan.blocks.n, plan.parts > 1);
        }
        return distinct.size();
      };
      using Sizes = std::array<std::int64_t, 6>;
      CHECK(count_kernels([](std::int64_t keys) { return Sizes{1, 32, 8, 1, keys, 128}; }) <= 4);
      CHECK(count_kernels([](std::int64_t n) { return Sizes{1, 12, 12, n, n, 64}; }) <= 8);
      CHECK(count_kernels([](std::int64_t n) { return Sizes{n / 256, 12, 12, 197, 197, 64}; }) <=
            6);
    }
  }
}

kernels::Blocks depthwise_blocks(const char* target, const TensorInfo& src, int window,
                                 int stride = 1) {
  const std::int64_t channels = src.shape.back();
  const kernels::ConvolutionOptions options{.sliding = {.stride = {stride, stride}},
                                            .groups = static_cast<int>(channels)};
  return kernels::convolution(Target::named(target), src, {window, window, 1, channels}, options)
      .defaults();
}

TEST_CASE("a window's blocks weigh shared loads against padding and registers" *
          doctest::test_suite("host")) {
  const auto pixels = [](const char* target, int stride) {
    return depthwise_blocks(target, {f32, {32, 58, 58, 192}}, 3, stride).m;
  };
  CHECK(pixels("nvidia-h100", 1) >= 4);
  CHECK(pixels("cpu-avx512", 1) > pixels("cpu-avx2", 1));
  CHECK(pixels("cpu-avx512", 1) > pixels("cpu-avx512", 2));
  CHECK(pixels("mali-g710", 1) == 1);

  // Eight halves are one load only where they divide the channels.
  CHECK(depthwise_blocks("nvidia-h100", {f16, {64, 32, 32, 240}}, 5).n == 8);
  CHECK(depthwise_blocks("nvidia-h100", {f16, {64, 32, 32, 236}}, 5).n == 4);

  for (const char* name : {"nvidia-h100", "cpu-avx2"}) {
    const kernels::Recipe whole_picture = kernels::pool(
        Target::named(name), {f32, {32, 7, 7, 2048}}, kernels::Pooling::average, {7, 7}, {});
    CHECK(whole_picture.defaults().m == 1);
  }
}

}  // namespace
}  // namespace tw::test
