#include "tilewright/kernels/attention.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "harness/harness.hpp"

namespace tw::test {
namespace {

/// Multiples of `reach` / 8 from -`reach` to `reach`, which every float type holds.
std::vector<double> random_values(std::int64_t count, double reach, unsigned seed) {
  std::mt19937 engine{seed};
  std::vector<double> values(count);
  for (double& value : values) value = (static_cast<double>(engine() % 17) / 8 - 1) * reach;
  return values;
}

struct Problem {
  DataType type;
  Shape shape;
  bool causal;
  double query_reach = 4;
};

/// In float64, with a softmax of two passes.
std::vector<double> attend(const Problem& problem, const std::vector<double>& q,
                           const std::vector<double>& k, const std::vector<double>& v) {
  const std::int64_t length = problem.shape[2];
  const std::int64_t size = problem.shape[3];
  std::vector<double> out(q.size());
  for (std::int64_t row = 0; row * size < std::ssize(q); ++row) {
    const std::int64_t first = row / length * length;
    std::vector<double> scores(problem.causal ? row - first + 1 : length);
    for (std::int64_t key = 0; key < std::ssize(scores); ++key) {
      for (std::int64_t i = 0; i < size; ++i) {
        scores[key] += q[row * size + i] * k[(first + key) * size + i] / std::sqrt(size);
      }
    }
    const double top = std::ranges::max(scores);
    double total = 0;
    for (const double score : scores) total += std::exp(score - top);
    for (std::int64_t key = 0; key < std::ssize(scores); ++key) {
      const double weight = std::exp(scores[key] - top) / total;
      for (std::int64_t i = 0; i < size; ++i) {
        out[row * size + i] += weight * v[(first + key) * size + i];
      }
    }
  }
  return out;
}

void check_attention(const Backend& backend, kernels::Blocks blocks, const Problem& problem) {
  const auto& [type, shape, causal, query_reach] = problem;
  INFO(backend.name, ": ", name_of(type), ", length ", shape[2], ", causal ", causal);
  const std::int64_t count = shape[0] * shape[1] * shape[2] * shape[3];
  const auto q = random_values(count, query_reach, 1);
  const auto k = random_values(count, 1, 2);
  const auto v = random_values(count, 1, 3);
  const Array out{type, shape};
  backend.run(kernels::attention({}, type, blocks.k, causal).kernel(blocks),
              {Array{type, shape, q}, Array{type, shape, k}, Array{type, shape, v}, out});
  const double unit = type == f16 ? 0x1p-10 : 0x1p-7;
  check_values(out, attend(problem, q, k, v), {.absolute = type == f32 ? 1e-4 : unit});
}

TEST_CASE("attention matches float64 at a length that its blocks do not divide") {
  for (const Backend& backend : backends()) {
    for (const bool causal : {false, true}) {
      check_attention(backend, {16, 8, 8}, {f32, {2, 3, 21, 8}, causal});
      check_attention(backend, {8, 16, 8}, {f16, {1, 2, 35, 8}, causal});
    }
  }
}

TEST_CASE("attention takes one key, none, and scores whose exponentials overflow") {
  for (const Backend& backend : backends()) {
    check_attention(backend, {16, 8, 8}, {f32, {1, 2, 1, 8}, false});
    check_attention(backend, {16, 8, 8}, {f32, {1, 2, 0, 8}, true});
    check_attention(backend, {16, 8, 8}, {f32, {1, 1, 32, 8}, true, 256});
  }
}

TEST_CASE("attention matches float64 with each target's own blocks") {
  for (const Backend& backend : backends()) {
    if (!backend.device) continue;
    for (const auto& [type, causal] : {std::pair{f16, false}, {bf16, true}, {f32, true}}) {
      const kernels::Blocks blocks = kernels::attention(*backend.target, type, 128).defaults();
      check_attention(backend, blocks, {type, {1, 2, 2 * blocks.m + 5, 128}, causal});
    }
  }
}

TEST_CASE("attention matches float64 on emulated tensor cores, with their own blocks") {
  for (const Backend& backend : matrix_backends()) {
    if (backend.device) continue;
    const kernels::Blocks blocks = kernels::attention(*backend.target, f16, 64).defaults();
    for (const bool causal : {false, true}) {
      check_attention(backend, blocks, {f16, {1, 1, blocks.n + 5, 64}, causal});
    }
  }
}

}  // namespace
}  // namespace tw::test
