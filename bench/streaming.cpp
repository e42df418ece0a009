// Kernels that do little with each element, and so are measured against a copy.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tilewright/kernels.hpp>

#include "contest.hpp"

namespace bench {
namespace {

using Row = std::vector<double>;
/// The result's row of this number, in float64.
using RowReference = std::function<Row(std::int64_t)>;

constexpr std::int64_t rows_sampled = 64;
constexpr float epsilon = 1e-5F;

Row row_of(const Matrix& matrix, std::int64_t row) {
  Row values(matrix.columns());
  for (std::int64_t column = 0; column < matrix.columns(); ++column)
    values[column] = matrix.at(row, column);
  return values;
}

double sum_of(const Row& row) { return std::accumulate(row.begin(), row.end(), 0.0); }

double error_of_rows(const Matrix& result, const RowReference& reference) {
  if (result.has_nan()) return std::numeric_limits<double>::infinity();
  double worst = 0;
  double largest = 0;
  for (const std::int64_t row : sample_indices(result.rows(), rows_sampled)) {
    for (std::int64_t column = 0; const double wanted : reference(row)) {
      worst = std::max(worst, std::abs(result.at(row, column++) - wanted));
      largest = std::max(largest, std::abs(wanted));
    }
  }
  return worst == 0 ? 0 : worst / largest;
}

class Streaming {
 public:
  explicit Streaming(const Options& options)
      : host{Matrix::random(options.type, options.shape[0], options.shape[1], 1)},
        x{upload(device, host)},
        options_{options} {}

  [[nodiscard]] tw::TensorInfo info() const { return {x.type(), x.shape()}; }

  /// The kernel takes `inputs`, its result, and `after`.
  [[nodiscard]] Outcome race(const tw::kernels::Recipe& recipe,
                             const std::vector<tw::Argument>& inputs, const tw::Shape& result,
                             const RowReference& reference,
                             const std::vector<tw::Argument>& after = {}) const {
    const auto error = [&](const Matrix& out) { return error_of_rows(out, reference); };
    const auto enter = [&](examples::Blocks blocks) {
      return enter_kernel(device, options_, recipe.kernel(blocks), inputs, {x.type(), result},
                          error, after);
    };
    const double tolerance = x.type() == tw::f32 ? 1e-5 : 1e-2;
    return hold({.enter = enter,
                 .default_blocks = recipe.defaults(),
                 .flops = {},
                 .tolerance = tolerance,
                 .rivals = {copy_rival((x.element_count() + result[0] * result[1]) / 2)},
                 .peer_error = error,
                 .peer_tolerance = 0},
                device, options_);
  }

  tw::Device device = tw::Device::best();
  Matrix host;
  tw::Tensor x;

 private:
  /// It reads and writes as many bytes in all as the kernel does.
  [[nodiscard]] Rival copy_rival(std::int64_t elements) const {
    const tw::Tensor src = x.slice(0, 0, std::max<std::int64_t>(elements / host.columns(), 1));
    const auto open = [=, this] {
      const tw::Tensor dst = device.allocate(src.type(), src.shape());
      const tw::Launcher copy =
          device.compile(tw::kernels::convert(device.target(), info(), src.type()).kernel());
      return own_kernel(device, "a kernel that moves as many bytes", [=] { copy(src, dst); }, dst);
    };
    return {"copy", open, [this](const Matrix& out) {
              return error_of_rows(out, [&](std::int64_t row) { return row_of(host, row); });
            }};
  }

  const Options& options_;
};

}  // namespace

Outcome run_softmax(const Options& options) {
  const Streaming work{options};
  return work.race(tw::kernels::softmax(work.device.target(), work.info()), {work.x}, options.shape,
                   [&](std::int64_t number) {
                     Row row = row_of(work.host, number);
                     for (double& value : row) value = std::exp(value);
                     const double total = sum_of(row);
                     for (double& value : row) value /= total;
                     return row;
                   });
}

Outcome run_layer_norm(const Options& options) {
  const Streaming work{options};
  const std::int64_t columns = options.shape[1];
  const Matrix scale = Matrix::random(options.type, 1, columns, 2);
  const Matrix shift = Matrix::random(options.type, 1, columns, 3);
  const auto reference = [&](std::int64_t number) {
    Row row = row_of(work.host, number);
    const double mean = sum_of(row) / static_cast<double>(columns);
    for (double& value : row) value -= mean;
    const double variance =
        std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / static_cast<double>(columns);
    for (std::int64_t column = 0; column < columns; ++column) {
      row[column] =
          row[column] / std::sqrt(variance + epsilon) * scale.at(0, column) + shift.at(0, column);
    }
    return row;
  };
  return work.race(
      tw::kernels::layer_norm(work.device.target(), work.info()),
      {work.x, upload(work.device, scale, {columns}), upload(work.device, shift, {columns})},
      options.shape, reference, {epsilon});
}

Outcome run_transpose(const Options& options) {
  const Streaming work{options};
  return work.race(tw::kernels::transpose(work.device.target(), work.info()), {work.x},
                   {options.shape[1], options.shape[0]}, [&](std::int64_t column) {
                     Row row(work.host.rows());
                     for (std::int64_t number = 0; number < work.host.rows(); ++number)
                       row[number] = work.host.at(number, column);
                     return row;
                   });
}

Outcome run_reduce(const Options& options) {
  const Streaming work{options};
  return work.race(
      tw::kernels::reduce(work.device.target(), work.info(), tw::kernels::Reduction::sum, 1),
      {work.x}, {options.shape[0], 1},
      [&](std::int64_t number) { return Row{sum_of(row_of(work.host, number))}; });
}

}  // namespace bench
