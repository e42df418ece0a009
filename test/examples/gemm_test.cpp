#include "kernels/gemm.hpp"

#include <cmath>
#include <numbers>
#include <random>

#include "harness/harness.hpp"

namespace tw::test {
namespace {

struct Size {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
};

/// Multiples of 1/8 up to 1: every float type holds them, and f32 holds their products' sums.
std::vector<double> random_eighths(std::int64_t count, unsigned seed) {
  std::mt19937 engine{seed};
  std::vector<double> values(count);
  for (double& value : values) value = static_cast<double>(engine() % 17) / 8 - 1;
  return values;
}

/// Element (k, n) of `b` is at `k * k_stride + n * n_stride`.
std::vector<double> product(Size size, const std::vector<double>& a, const std::vector<double>& b,
                            std::int64_t k_stride, std::int64_t n_stride) {
  std::vector<double> c;
  for (std::int64_t m = 0; m < size.m; ++m) {
    for (std::int64_t n = 0; n < size.n; ++n) {
      double sum = 0;
      for (std::int64_t k = 0; k < size.k; ++k) {
        sum += a[m * size.k + k] * b[k * k_stride + n * n_stride];
      }
      c.push_back(sum);
    }
  }
  return c;
}

void check_gemm(const Backend& backend, examples::Blocks blocks, DataType type, Size size) {
  INFO(backend.name, ": ", name_of(type), " ", size.m, ",", size.n, ",", size.k);
  const auto a = random_eighths(size.m * size.k, 1);
  const auto b = random_eighths(size.k * size.n, 2);
  const Array c{type, {size.m, size.n}};
  backend.run(examples::gemm(type, blocks),
              {Array{type, {size.m, size.k}, a}, Array{type, {size.k, size.n}, b}, c});
  check_values(c, product(size, a, b, size.n, 1));
}

void check_linear_gelu(const Backend& backend, examples::Blocks blocks, Size size) {
  INFO(backend.name);
  const auto x = random_eighths(size.m * size.k, 1);
  const auto weights = random_eighths(size.n * size.k, 2);
  const auto bias = random_eighths(size.n, 3);
  std::vector<double> expected = product(size, x, weights, 1, size.k);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double sum = expected[i] + bias[i % bias.size()];
    expected[i] = sum * (1 + std::erf(sum / std::numbers::sqrt2)) / 2;
  }

  const Array out{f32, {size.m, size.n}};
  backend.run(examples::linear_gelu(f32, blocks.m, blocks.n, blocks.k),
              {Array{f32, {size.m, size.k}, x}, Array{f32, {size.n, size.k}, weights},
               Array{f32, {size.n}, bias}, out});
  check_values(out, expected, {.relative = 1e-5, .absolute = 1e-5});
}

constexpr examples::Blocks small_blocks{16, 32, 8};

TEST_CASE("gemm is exact at a size that its blocks do not divide") {
  for (const Backend& backend : backends()) {
    for (const DataType type : {f32, f16}) check_gemm(backend, small_blocks, type, {35, 67, 21});
  }
}

TEST_CASE("gemm is exact with each target's own blocks") {
  for (const Backend& backend : backends()) {
    if (!backend.device) continue;
    const examples::Blocks blocks = examples::blocks_for(*backend.target, f32);
    // Ragged and unaligned, ragged and aligned, and smaller than one block.
    check_gemm(backend, blocks, f32, {blocks.m + 7, blocks.n + 13, blocks.k + 11});
    check_gemm(backend, blocks, f32, {blocks.m + 5, blocks.n + 12, 2 * blocks.k + 4});
    check_gemm(backend, blocks, f32, {1, 3, 1});
  }
}

TEST_CASE("linear_gelu matches float64 at a size that its blocks do not divide") {
  for (const Backend& backend : backends()) {
    const auto blocks = backend.device ? examples::blocks_for(*backend.target, f32) : small_blocks;
    check_linear_gelu(backend, blocks, {blocks.m + 7, blocks.n + 13, blocks.k + 11});
  }
}

}  // namespace
}  // namespace tw::test
