#include "fused_workloads.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "product.hpp"

namespace bench::fused {
namespace {

using Row = std::vector<double>;

Row row_of(const Matrix& matrix, std::int64_t row) {
  Row values(matrix.columns());
  for (std::int64_t i = 0; i < matrix.columns(); ++i) values[i] = matrix.at(row, i);
  return values;
}

Rows sample_rows(const Matrix& matrix, std::int64_t count) {
  Rows rows;
  for (const std::int64_t row : sample_indices(matrix.rows(), count))
    rows[row] = row_of(matrix, row);
  return rows;
}

double dot(const Row& a, const Row& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

Rows linear(const Rows& x, const Matrix& weights) {
  Rows result;
  for (std::int64_t output = 0; output < weights.rows(); ++output) {
    const Row factors = row_of(weights, output);
    for (const auto& [row, values] : x) result[row].push_back(dot(values, factors));
  }
  return result;
}

/// Replaces each element with `function(element, its row, its column)`.
Rows map_elements(Rows rows, const auto& function) {
  for (auto& [row, values] : rows) {
    for (std::int64_t column = 0; column < std::ssize(values); ++column)
      values[column] = function(values[column], row, column);
  }
  return rows;
}

Rows rms_norm(Rows rows, const Matrix& gain) {
  for (auto& [row, values] : rows) {
    const double root = std::sqrt(dot(values, values) / std::ssize(values) + epsilon);
    for (std::int64_t i = 0; i < std::ssize(values); ++i) values[i] *= gain.at(0, i) / root;
  }
  return rows;
}

Rows losses(Rows logits, const Matrix& labels) {
  for (auto& [row, values] : logits) {
    double total = 0;
    for (const double logit : values) total += std::exp(logit);
    values = {std::log(total) - values[static_cast<std::size_t>(labels.at(row, 0))]};
  }
  return logits;
}

/// Its outputs have a variance of 1 for inputs from `Matrix::random`.
Matrix random_weights(tw::DataType type, std::int64_t outputs, std::int64_t inputs, unsigned seed) {
  return Matrix::random(type, outputs, inputs, seed, 3 / std::sqrt(static_cast<float>(inputs)));
}

Matrix random_labels(std::int64_t rows, std::int64_t words) {
  std::vector<std::int32_t> labels(rows);
  std::mt19937 engine{static_cast<unsigned>(words)};
  for (std::int32_t& label : labels) label = static_cast<std::int32_t>(engine() % words);
  return {std::move(labels), rows, 1};
}

double product_flops(const tw::Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), 2.0, std::multiplies{});
}

/// A brace list would copy them.
template <class... Each>
std::vector<Matrix> take(Each&... matrices) {
  std::vector<Matrix> all;
  (all.push_back(std::move(matrices)), ...);
  return all;
}

Problem pose_swiglu(tw::DataType type, const tw::Shape& shape, std::int64_t sampled_rows) {
  Matrix x = Matrix::random(type, shape[0], shape[2], 1);
  Matrix gate = random_weights(type, shape[1], shape[2], 2);
  Matrix up = random_weights(type, shape[1], shape[2], 3);
  const Rows rows = sample_rows(x, sampled_rows);
  const Rows ups = linear(rows, up);
  const Rows expected = map_elements(linear(rows, gate), [&](double g, auto row, auto column) {
    return g / (1 + std::exp(-g)) * ups.at(row)[column];
  });
  return {.operands = take(x, gate, up),
          .result = {type, {shape[0], shape[1]}},
          .expected = expected,
          .tolerance = two_roundings(type),
          .flops = 2 * product_flops(shape)};
}

Problem pose_rms_norm_linear(tw::DataType type, const tw::Shape& shape, std::int64_t sampled_rows) {
  Matrix x = Matrix::random(type, shape[0], shape[2], 1);
  Matrix gain = Matrix::random(type, 1, shape[2], 2);
  Matrix weights = random_weights(type, shape[1], shape[2], 3);
  const Rows expected = linear(rms_norm(sample_rows(x, sampled_rows), gain), weights);
  return {.operands = take(x, gain, weights),
          .result = {type, {shape[0], shape[1]}},
          .expected = expected,
          .tolerance = two_roundings(type),
          .flops = product_flops(shape)};
}

Problem pose_linear_layer_norm(tw::DataType type, const tw::Shape& shape,
                               std::int64_t sampled_rows) {
  Matrix x = Matrix::random(type, shape[0], shape[2], 1);
  Matrix weights = random_weights(type, shape[1], shape[2], 2);
  Matrix residual = Matrix::random(type, shape[0], shape[1], 3);
  Matrix gain = Matrix::random(type, 1, shape[1], 4);
  Matrix bias = Matrix::random(type, 1, shape[1], 5);
  Rows sums = map_elements(linear(sample_rows(x, sampled_rows), weights),
                           [&](double y, auto row, auto i) { return y + residual.at(row, i); });
  for (auto& [row, values] : sums) {
    const double mean = std::reduce(values.begin(), values.end()) / std::ssize(values);
    for (double& value : values) value -= mean;
  }
  const Rows expected =
      map_elements(rms_norm(sums, gain), [&](double y, auto, auto i) { return y + bias.at(0, i); });
  return {.operands = take(x, weights, residual, gain, bias),
          .result = {type, {shape[0], shape[1]}},
          .expected = expected,
          .tolerance = two_roundings(type),
          .flops = product_flops(shape)};
}

Problem pose_feed_forward(tw::DataType type, const tw::Shape& shape, std::int64_t sampled_rows) {
  Matrix x = Matrix::random(type, shape[0], shape[2], 1);
  Matrix up = random_weights(type, shape[1], shape[2], 2);
  Matrix bias = Matrix::random(type, 1, shape[1], 3);
  Matrix down = random_weights(type, shape[2], shape[1], 4);
  const Rows hidden =
      map_elements(linear(sample_rows(x, sampled_rows), up),
                   [&](double y, auto, auto i) { return std::max(y + bias.at(0, i), 0.0); });
  const Rows expected = linear(hidden, down);
  return {.operands = take(x, up, bias, down),
          .result = {type, {shape[0], shape[2]}},
          .expected = expected,
          .tolerance = two_roundings(type),
          .flops = 2 * product_flops(shape)};
}

Problem pose_cross_entropy(tw::DataType type, const tw::Shape& shape, std::int64_t sampled_rows) {
  Matrix logits = Matrix::random(type, shape[0], shape[1], 1, 4);
  Matrix labels = random_labels(shape[0], shape[1]);
  const Rows expected = losses(sample_rows(logits, sampled_rows), labels);
  return {.operands = take(logits, labels),
          .result = {tw::f32, {shape[0], 1}},
          .expected = expected,
          .tolerance = two_roundings(tw::f32)};
}

Problem pose_linear_cross_entropy(tw::DataType type, const tw::Shape& shape,
                                  std::int64_t sampled_rows) {
  Matrix x = Matrix::random(type, shape[0], shape[2], 1);
  Matrix weights = random_weights(type, shape[1], shape[2], 2);
  Matrix labels = random_labels(shape[0], shape[1]);
  const Rows expected = losses(linear(sample_rows(x, sampled_rows), weights), labels);
  return {.operands = take(x, weights, labels),
          .result = {tw::f32, {shape[0], 1}},
          .expected = expected,
          .tolerance = two_roundings(tw::f32),
          .flops = product_flops(shape)};
}

Problem pose_chunk_scan(tw::DataType type, const tw::Shape& shape, std::int64_t sampled_rows) {
  const std::int64_t length = shape[1];
  const std::int64_t size = shape[2];
  Matrix queries = random_weights(type, shape[0] * length, size, 1);
  Matrix keys = Matrix::random(type, shape[0] * length, size, 2);
  Matrix values = Matrix::random(type, shape[0] * length, size, 3);
  // A token is remembered for several chunks.
  std::vector<float> steps(shape[0] * length);
  std::ranges::generate(steps, [engine = std::mt19937{4}]() mutable {
    return std::uniform_real_distribution{-0.02F, 0.0F}(engine);
  });
  Matrix log_decays{steps, shape[0], length};

  Rows expected;
  for (const auto& [token, query] : sample_rows(queries, sampled_rows)) {
    Row& sums = expected[token] = Row(size);
    double log_decay = 0;
    for (std::int64_t past = token; past >= token / length * length; --past) {
      const double weight = dot(query, row_of(keys, past)) * std::exp(log_decay);
      for (std::int64_t i = 0; i < size; ++i) sums[i] += weight * values.at(past, i);
      log_decay += steps[past];
    }
  }
  return {.operands = take(queries, keys, values, log_decays),
          .shapes = {shape, shape, shape},
          .result = {type, shape},
          .expected = expected,
          .tolerance = 2 * two_roundings(type)};  // The state and the decayed values round too.
}

}  // namespace

tw::Shape Problem::shape_of(std::size_t operand) const {
  if (operand < shapes.size()) return shapes[operand];
  return {operands[operand].rows(), operands[operand].columns()};
}

std::vector<Blocks> Workload::blocks_for(const tw::Target& target, tw::DataType type,
                                         const tw::Shape& sizes_given) const {
  const bool has_room = target.local_memory_bytes >= std::int64_t{96} * 1024;
  const bool is_large = target.kind == tw::Target::Kind::gpu && has_room && type != tw::f32;
  std::vector<Blocks> all = is_large ? large_blocks : small_blocks;
  for (Blocks& blocks : all) {
    if (blocks.n == 0) blocks.n = static_cast<int>(sizes_given[1]);
    if (blocks.k == 0) blocks.k = static_cast<int>(sizes_given[2]);
  }
  return all;
}

std::vector<Workload> workloads() {
  const std::vector<Blocks> for_products{{128, 128, 64}, {64, 64, 16}};
  return {
      {"swiglu",  // Llama 7B
       "TOKENS,HIDDEN,WIDTH",
       {4096, 11008, 4096},
       swiglu,
       pose_swiglu,
       {{128, 128, 64}, {256, 64, 64}, {128, 64, 64}},
       for_products},
      {"rms_norm_linear",  // Llama 7B
       "TOKENS,OUTPUTS,WIDTH",
       {8192, 4096, 4096},
       rms_norm_linear,
       pose_rms_norm_linear,
       {{128, 256, 64}, {128, 128, 64}, {256, 128, 64}},
       for_products},
      {"linear_layer_norm",  // Deformable DETR
       "TOKENS,WIDTH,HIDDEN",
       {131072, 256, 1024},
       linear_layer_norm,
       pose_linear_layer_norm,
       {{128, 0, 64}, {128, 0, 32}, {64, 0, 64}, {64, 0, 32}},
       {{64, 0, 64}, {16, 0, 16}}},
      {"feed_forward",  // Deformable DETR
       "TOKENS,HIDDEN,WIDTH",
       {131072, 1024, 256},
       feed_forward,
       pose_feed_forward,
       {{128, 64, 0}, {128, 32, 0}, {64, 32, 0}},
       {{64, 64, 0}, {8, 8, 0}}},
      {"cross_entropy",  // Llama 7B
       "TOKENS,WORDS",
       {8192, 32000},
       cross_entropy,
       pose_cross_entropy,
       {{1, 1024, 1}, {1, 2048, 1}, {1, 4096, 1}, {1, 8192, 1}, {4, 1024, 1}},
       {{1, 1024, 1}, {1, 4096, 1}}},
      {"linear_cross_entropy",  // GPT-2
       "TOKENS,WORDS,WIDTH",
       {16384, 50257, 768},
       linear_cross_entropy,
       pose_linear_cross_entropy,
       {{128, 256, 64}, {128, 128, 64}, {128, 128, 128}, {64, 128, 64}},
       for_products},
      {"chunk_scan",  // Four sequences of 32 heads
       "HEADS,TOKENS,HEAD_SIZE",
       {128, 4096, 128},
       chunk_scan,
       pose_chunk_scan,
       {{64, 128, 0}, {64, 64, 0}, {128, 128, 0}, {128, 64, 0}},
       {{64, 64, 0}, {16, 16, 0}}},
  };
}

}  // namespace bench::fused
