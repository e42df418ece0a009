// One layer of a vision transformer: seven launches of ready-made kernels.

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <numbers>
#include <numeric>
#include <stdexcept>
#include <tilewright/kernels.hpp>
#include <tilewright/stages.hpp>

#include "layer_families.hpp"

namespace bench::layers {
namespace {

/// The numbers of the inputs. Each but the first is followed by its shift or its bias.
enum Input : std::uint8_t { x = 0, norm1 = 1, qkv = 3, mix = 5, norm2 = 7, up = 9, down = 11 };
constexpr int result_position = down + 2;

struct EncoderSizes {
  std::int64_t batch;
  std::int64_t tokens;
  std::int64_t width;
  std::int64_t heads;
  std::int64_t hidden;

  [[nodiscard]] std::int64_t rows() const { return batch * tokens; }
  [[nodiscard]] std::int64_t head_size() const { return width / heads; }
};

/// The layer in float64, one token at a time.
class EncoderReference {
 public:
  EncoderReference(const Inputs& inputs, EncoderSizes sizes) : in_{inputs}, sizes_{sizes} {}

  double element(std::int64_t position) {
    const std::int64_t row = position / sizes_.width;
    const Vector y = sum(token(row), linear(mix, attend(row)));
    Vector hidden = linear(up, normalised(norm2, y));
    for (double& each : hidden) each *= std::erfc(-each / std::numbers::sqrt2) / 2;
    return sum(y, linear(down, hidden))[position % sizes_.width];
  }

 private:
  using Vector = std::vector<double>;

  static Vector sum(Vector a, const Vector& b) {
    std::ranges::transform(a, b, a.begin(), std::plus{});
    return a;
  }

  const Vector& all_of(int input) {
    Vector& values = inputs_[input];
    const Matrix& matrix = in_.matrices[input];
    while (std::ssize(values) < matrix.rows() * matrix.columns())
      values.push_back(in_.at(input, std::ssize(values)));
    return values;
  }

  Vector token(std::int64_t row) {
    const auto first = all_of(x).begin() + row * sizes_.width;
    return {first, first + sizes_.width};
  }

  Vector normalised(int scale, Vector row) {
    const auto count = static_cast<double>(row.size());
    const double mean = std::reduce(row.begin(), row.end()) / count;
    for (double& each : row) each -= mean;
    const double variance = std::transform_reduce(row.begin(), row.end(), row.begin(), 0.0) / count;
    for (std::size_t i = 0; double& each : row)
      each *= all_of(scale)[i++] / std::sqrt(variance + epsilon);
    return sum(row, all_of(scale + 1));
  }

  Vector linear(int weights, const Vector& row) {
    Vector result = all_of(weights + 1);
    for (auto line = all_of(weights).begin(); double& each : result) {
      each += std::transform_reduce(row.begin(), row.end(), line, 0.0);
      line += std::ssize(row);
    }
    return result;
  }

  /// A token's query, key and value.
  const Vector& projected(std::int64_t row) {
    Vector& known = projections_[row];
    if (known.empty()) known = linear(qkv, normalised(norm1, token(row)));
    return known;
  }

  Vector attend(std::int64_t row) {
    const std::int64_t size = sizes_.head_size();
    Vector result(sizes_.width);
    for (std::int64_t head = 0; head < sizes_.width; head += size) {
      const auto query = projected(row).begin() + head;
      double total = 0;
      for (std::int64_t other = 0; other < sizes_.tokens; ++other) {
        const auto key = projected(row - row % sizes_.tokens + other).begin() + sizes_.width + head;
        const double weight =
            std::exp(std::transform_reduce(query, query + size, key, 0.0) / std::sqrt(size));
        total += weight;
        for (std::int64_t i = 0; i < size; ++i) result[head + i] += weight * key[sizes_.width + i];
      }
      for (std::int64_t i = 0; i < size; ++i) result[head + i] /= total;
    }
    return result;
  }

  const Inputs& in_;
  EncoderSizes sizes_;
  std::map<int, Vector> inputs_;
  std::map<std::int64_t, Vector> projections_;
};

tw::Launcher launch_encoder(const tw::Device& device, tw::DataType type, EncoderSizes sizes) {
  namespace kernels = tw::kernels;
  const auto linear = [&](std::vector<tw::Piece> after_bias) {
    after_bias.insert(after_bias.begin(), kernels::add_tensor("bias", type, 1));
    return kernels::Gemm{device, {.type = type, .transpose_b = true, .epilogue = after_bias}}
        .launcher();
  };
  const tw::Shape rows{sizes.rows(), sizes.width};
  const tw::Launcher norm =
      device.compile(kernels::layer_norm(device.target(), {type, rows}).kernel());
  const tw::Launcher plain = linear({});
  const tw::Launcher with_gelu = linear({kernels::apply(kernels::Activation::gelu)});
  const tw::Launcher with_residual = linear({kernels::add_tensor("residual", type, 2)});
  const tw::Launcher attention = kernels::attention_launcher(device);

  return tw::staged_launcher(device, "encoder", result_position + 1, [=](const tw::Stages& stages) {
    const auto input = [&](int number) { return stages.tensor(number); };
    const auto heads_of = [&](const tw::Tensor& matrix, std::int64_t column) {
      const std::int64_t stride = matrix.shape()[1];
      return matrix.view({sizes.batch, sizes.heads, sizes.tokens, sizes.head_size()},
                         {sizes.tokens * stride, sizes.head_size(), stride, 1},
                         matrix.offset() + column);
    };
    const tw::Tensor narrow = stages.temporary(type, rows);
    const tw::Tensor all = stages.temporary(type, {sizes.rows(), 3 * sizes.width});
    const tw::Tensor hidden = stages.temporary(type, {sizes.rows(), sizes.hidden});
    const tw::Tensor y = input(result_position);
    stages.add(norm, {input(x), input(norm1), input(norm1 + 1), narrow, epsilon});
    stages.add(plain, {narrow, input(qkv), all, input(qkv + 1)});
    stages.add(attention, {heads_of(all, 0), heads_of(all, sizes.width),
                           heads_of(all, 2 * sizes.width), heads_of(narrow, 0)});
    stages.add(with_residual, {narrow, input(mix), y, input(mix + 1), input(x)});
    stages.add(norm, {y, input(norm2), input(norm2 + 1), narrow, epsilon});
    stages.add(with_gelu, {narrow, input(up), hidden, input(up + 1)});
    stages.add(with_residual, {hidden, input(down), y, input(down + 1), y});
  });
}

}  // namespace

Problem encoder(Inputs& in, const tw::Shape& shape) {
  const EncoderSizes sizes{shape[0], shape[1], shape[2], shape[3], shape[4]};
  if (sizes.width % sizes.heads != 0)
    throw std::invalid_argument{"an encoder's heads must divide its width"};
  std::vector<tw::Argument> inputs{in.add({sizes.rows(), sizes.width})};
  double flops = 4.0 * static_cast<double>(sizes.rows() * sizes.tokens * sizes.width);
  const auto add_norm = [&] {
    inputs.insert(inputs.end(), {in.add({sizes.width}), in.add({sizes.width})});
  };
  const auto add_linear = [&](std::int64_t outputs, std::int64_t columns) {
    const auto scale = static_cast<float>(2 / std::sqrt(columns));
    inputs.insert(inputs.end(), {in.add({outputs, columns}, scale), in.add({outputs})});
    flops += 2.0 * static_cast<double>(sizes.rows() * outputs * columns);
  };
  add_norm();
  add_linear(3 * sizes.width, sizes.width);
  add_linear(sizes.width, sizes.width);
  add_norm();
  add_linear(sizes.hidden, sizes.width);
  add_linear(sizes.width, sizes.hidden);
  const auto reference = std::make_shared<EncoderReference>(in, sizes);
  return {launch_encoder(in.device, in.type, sizes),
          inputs,
          {sizes.rows(), sizes.width},
          [reference](std::int64_t position) { return reference->element(position); },
          flops};
}

}  // namespace bench::layers
