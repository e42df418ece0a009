#include <algorithm>
#include <cmath>
#include <numeric>

#include "problem.hpp"

namespace tw::test {
namespace {

/// The reference has a softmax of two passes.
Problem attend_to(DataType type, const Numbers& q, const Numbers& k, bool causal) {
  const Shape& shape = q.shape;
  const std::int64_t size = shape[3];
  const std::int64_t keys = k.shape[2];
  const Numbers v = Numbers::random(type, k.shape, 3);
  Numbers expected{shape, std::vector<double>(q.values.size())};
  for (std::int64_t row = 0; keys > 0 && row * size < std::ssize(q.values); ++row) {
    const std::int64_t first = row / shape[2] * keys;
    std::vector<double> scores(causal ? row % shape[2] + 1 : keys);
    for (std::int64_t key = 0; key < std::ssize(scores); ++key) {
      for (std::int64_t i = 0; i < size; ++i)
        scores[key] +=
            q.values[row * size + i] * k.values[(first + key) * size + i] / std::sqrt(size);
    }
    const double top = std::accumulate(scores.begin(), scores.end(), -inf, greater);
    if (top == -inf) continue;
    double total = 0;
    for (const double score : scores) total += std::exp(score - top);
    for (std::int64_t key = 0; key < std::ssize(scores); ++key) {
      const double weight = std::exp(scores[key] - top) / total;
      for (std::int64_t i = 0; i < size; ++i)
        expected.values[row * size + i] += weight * v.values[(first + key) * size + i];
    }
  }
  const Array out{type, shape};
  const double unit = type == f16 ? 0x1p-9 : 0x1p-6;
  return {[=](const Target& target) {
            return kernels::attention(target, type, static_cast<int>(size), {.causal = causal});
          },
          {q.as(type), k.as(type), v.as(type), out},
          out,
          expected,
          {.absolute = type == f32 ? 2e-4 : unit}};
}

/// `shape` is that of the queries.
Problem attend(DataType type, const Shape& shape, std::int64_t keys, bool causal,
               double query_scale = 2) {
  return attend_to(
      type, Numbers::random(type, shape, 1).map([&](double x) { return x * query_scale / 2; }),
      Numbers::random(type, {shape[0], shape[1], keys, shape[3]}, 2), causal);
}

TEST_CASE("attention takes a length that its blocks do not divide") {
  for (const bool causal : {false, true}) {
    solve(attend(f32, {2, 2, 21, 8}, 21, causal), {{16, 8}});
    solve(attend(f16, {1, 2, 35, 8}, 35, causal), {{8, 16}});
    solve(attend(causal ? f16 : f32, {1, 2, 6, 12}, 6, causal), {{1, 4}});
  }
}

TEST_CASE("attention takes fewer queries than keys, and more" * doctest::test_suite("sample")) {
  solve(attend(f32, {2, 2, 3, 6}, 19, false), {{8, 8}});
  solve(attend(f32, {1, 2, 19, 6}, 3, false), {{8, 8}});
}

TEST_CASE("attention takes other vendors' matrix units" * doctest::test_suite("vendors")) {
  const Problem problem = attend(f16, {1, 1, 21, 32}, 70, false);
  for (const Backend& backend : backends()) {
    if (backend.target->matrix_unit != Target::MatrixUnit::none)
      check_tensor_cores(*backend.target, problem);
    solve(backend, problem);
  }
}

TEST_CASE("attention takes one key, none, no queries, and scores whose exponentials overflow") {
  solve(attend(f32, {1, 2, 1, 8}, 1, false), {{16, 8}});
  solve(attend(f32, {1, 2, 3, 8}, 0, false), {{16, 8}});
  solve(attend(f32, {1, 2, 0, 8}, 0, true), {{16, 8}});
  solve(attend(f32, {1, 1, 32, 8}, 32, true, 64), {{16, 8}});
}

TEST_CASE("attention gives equal scores equal weights, however large they are" *
          doctest::test_suite("sample")) {
  const Shape shape{1, 1, 4, 8};
  for (const auto& [type, element] :
       {std::pair{f32, 3001}, {f32, 10001}, {f32, 60001}, {f16, 353}, {f16, 6000}}) {
    const Array values{type, shape, std::vector{1}};
    const Array out{type, shape};
    const Array both{type, shape, std::vector{element}};
    solve({[&](const Target& target) { return kernels::attention(target, type, 8); },
           {both, both, values, out},
           out,
           {shape, {1}},
           rounding_of(type)},
          {{4, 8}});
  }
}

/// Each head has other keys whose scores are special: minus infinity for the first `block`, for
/// all later ones, for every other one and for all; and a single NaN or infinity.
Problem attend_to_special_keys(DataType type, std::int64_t size, std::int64_t block, bool causal) {
  const Shape shape{1, 6, block + 3, size};
  const Numbers plain = Numbers::random(type, shape, 2);
  const Numbers k = Numbers::of(shape, [&](const Position& at) {
    const std::int64_t key = at[2];
    const std::array is_special{key < block, key >= block, key % 2 == 0, true, key == 1, key == 1};
    const std::array special{-inf, -inf, -inf, -inf, not_a_number, inf};
    return at[3] == 0 && is_special.at(at[1]) ? special.at(at[1]) : plain(at);
  });
  return attend_to(type, plain.map([](double x) { return x / 4 + 0.75; }), k, causal);
}

TEST_CASE("keys whose scores are minus infinity count for nothing" *
          doctest::test_suite("sample")) {
  solve(attend_to_special_keys(f32, 4, 4, false), {{4, 4}});
  solve(attend_to_special_keys(f16, 4, 4, true), {{1, 4}});
}

TEST_CASE("attention over several runs of keys brings each up to date") {
  for (const Backend& backend : kernel_backends()) {
    if (!backend.device) continue;
    // Scores rise along the keys, so each run has a new top.
    const Numbers k = Numbers::of({1, 1, 70001, 4}, [](const Position& at) { return at[2] >> 14; });
    Problem problem = attend_to(f32, {{1, 1, 2, 4}, {0, 0, 0, 1, 0, 0, 0, -1}}, k, false);
    problem.tolerance = {.absolute = 1e-5};
    solve(backend, problem);
  }
}

TEST_CASE("attention is right with each device's own blocks") {
  for (const Backend& backend : kernel_backends()) {
    if (!backend.device) continue;
    for (const auto& [type, causal] : {std::pair{f16, false}, {bf16, true}, {f32, true}}) {
      const std::int64_t length =
          2 * kernels::attention(*backend.target, type, 128).defaults().m + 5;
      solve(backend, attend(type, {1, 2, length, 128}, length, causal));
      solve(backend, attend_to_special_keys(type, 128, length / 2, causal));
    }
  }
}

TEST_CASE("attention takes emulated tensor cores, with their own blocks" *
          doctest::test_suite("host")) {
  for (const Backend& backend : matrix_backends()) {
    if (backend.device) continue;
    const std::int64_t length = kernels::attention(*backend.target, f16, 64).defaults().n + 5;
    for (const bool causal : {false, true})
      solve(backend, attend(f16, {1, 1, length, 64}, length, causal));
  }
}

TEST_CASE("attention takes a CPU's matrix unit" * doctest::test_suite("host")) {
  solve_on_amx(attend(bf16, {1, 1, 50, 40}, 50, true));
}

TEST_CASE("attention refuses shapes that do not match") {
  const kernels::Recipe recipe = kernels::attention({}, f32, 4);
  const Shape queries{1, 2, 3, 4};
  const Shape keys{1, 2, 5, 4};
  check_mismatch(recipe, {queries, keys, queries, queries}, {1, 2});
  check_mismatch(recipe, {queries, keys, keys, keys}, {0, 3});
  check_mismatch(recipe, {queries, {1, 1, 5, 4}, keys, queries}, {1, 2});
  check_error([] { (void)kernels::attention({}, f64, 4); }, {"attention", "f64"});
}

}  // namespace
}  // namespace tw::test
