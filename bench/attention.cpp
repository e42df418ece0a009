#include "tilewright/kernels/attention.hpp"

#include <cmath>
#include <stdexcept>

#include "benchmark.hpp"
#include "contest.hpp"

namespace bench {
namespace {

constexpr std::int64_t sampled_rows = 96;

/// Each matrix holds the sequences of all heads, one below the other.
struct Attention {
  Matrix queries;
  Matrix keys;
  Matrix values;
  std::int64_t length;
  bool causal;

  /// Of the two products. A causal mask spares half.
  [[nodiscard]] double flops() const {
    const auto elements = static_cast<double>(queries.rows() * queries.columns());
    return (causal ? 2 : 4) * elements * static_cast<double>(length);
  }

  /// One row of the result, in float64.
  [[nodiscard]] std::vector<double> row(std::int64_t query) const {
    const std::int64_t size = queries.columns();
    const std::int64_t first = query / length * length;
    const std::int64_t end = causal ? query + 1 : first + length;
    std::vector<double> sums(size);
    double total = 0;
    for (std::int64_t key = first; key < end; ++key) {
      double score = 0;
      for (std::int64_t i = 0; i < size; ++i) score += queries.at(query, i) * keys.at(key, i);
      const double weight = std::exp(score / std::sqrt(size));
      total += weight;
      for (std::int64_t i = 0; i < size; ++i) sums[i] += weight * values.at(key, i);
    }
    for (double& sum : sums) sum /= total;
    return sums;
  }
};

}  // namespace

Outcome run_attention(const Options& options) {
  const tw::Device device = tw::Device::best();
  const tw::DataType type = options.type;
  const tw::Shape& shape = options.shape;
  const std::int64_t rows = shape[0] * shape[1] * shape[2];
  const auto size = static_cast<int>(shape[3]);
  // Larger queries spread the scores, so that the softmax is far from a plain mean.
  const Attention work{Matrix::random(type, rows, size, 1).converted(type, 4),
                       Matrix::random(type, rows, size, 2), Matrix::random(type, rows, size, 3),
                       shape[2], options.causal};
  const std::vector<tw::Argument> inputs{upload(device, work.queries, shape),
                                         upload(device, work.keys, shape),
                                         upload(device, work.values, shape)};
  Rows expected;
  for (const std::int64_t row : sample_indices(rows, sampled_rows)) expected[row] = work.row(row);

  const auto error = [&](const Matrix& out) { return relative_error(expected, out); };
  const auto enter = [&](examples::Blocks blocks) {
    if (blocks.k != size) throw std::invalid_argument{"the K of --blocks must be the head size"};
    const tw::Kernel kernel =
        tw::kernels::attention(device.target(), type, size, {.causal = options.causal})
            .kernel(blocks);
    return enter_kernel(device, options, kernel, inputs, {type, shape}, error);
  };
  const PythonTask task{
      .operands = {&work.queries, &work.keys, &work.values}, .rows = rows, .columns = size};
  return hold({.enter = enter,
               .default_blocks = tw::kernels::attention(device.target(), type, size).defaults(),
               .flops = work.flops(),
               .tolerance = two_roundings(type),
               .rivals = {python_rival("flash", device, options, task),
                          python_rival("cudnn", device, options, task)},
               .peer_error = error,
               .peer_tolerance = two_roundings(type)},
              device, options);
}

}  // namespace bench
