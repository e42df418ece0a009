#include "resnet/model.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "reject.hpp"

namespace examples {
namespace {

using Extents = std::vector<std::int64_t>;

/// From PyTorch's [outputs, inputs, taps] to [taps, inputs, outputs], scaling each output.
std::vector<float> reorder(const std::vector<float>& weights, std::int64_t taps,
                           const std::vector<double>& scales) {
  const std::int64_t outputs = std::ssize(scales);
  const std::int64_t inputs = std::ssize(weights) / outputs / taps;
  std::vector<float> reordered(weights.size());
  for (std::int64_t i = 0; i < std::ssize(weights); ++i) {
    const std::int64_t output = i / taps / inputs;
    const std::int64_t row = i % taps * inputs + i / taps % inputs;
    reordered[row * outputs + output] = static_cast<float>(weights[i] * scales[output]);
  }
  return reordered;
}

class ResnetReader {
 public:
  explicit ResnetReader(const Safetensors& file) : file_{file} {}

  std::vector<Layer> read() && {
    add_convolution("conv1", "bn1", last(), 7, 2).has_relu = true;
    layers_.push_back(
        {.name = "maxpool", .kind = Layer::Kind::max_pool, .input = last(), .stride = 2});
    for (int stage = 1; has_block(stage, 0); ++stage) {
      for (int block = 0; has_block(stage, block); ++block) {
        add_block(fmt::format("layer{}.{}.", stage, block), stage > 1 && block == 0 ? 2 : 1);
      }
    }
    layers_.push_back({.name = "avgpool", .kind = Layer::Kind::global_average, .input = last()});
    add_classifier();
    check_all_used();
    return std::move(layers_);
  }

 private:
  int last() const { return static_cast<int>(layers_.size()); }

  std::int64_t channels_of(int result) const {
    if (result == 0) return 3;
    const Layer& layer = layers_[result - 1];
    return layer.bias.empty() ? channels_of(layer.input) : std::ssize(layer.bias);
  }

  bool has_block(int stage, int block) const {
    return file_.entries().contains(fmt::format("layer{}.{}.conv1.weight", stage, block));
  }

  std::int64_t outputs_of(const std::string& name) const {
    const Extents& shape = file_.entry(name).shape;
    return shape.empty() ? 1 : std::max<std::int64_t>(shape.front(), 1);
  }

  std::vector<float> take(const std::string& name, const Extents& wanted) {
    if (const Extents& shape = file_.entry(name).shape; shape != wanted) {
      reject(file_.path(), "{} has the shape [{}], but a ResNet of basic blocks needs [{}]", name,
             fmt::join(shape, ", "), fmt::join(wanted, ", "));
    }
    std::vector<float> values = file_.floats(name);
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
      reject(file_.path(), "it is damaged: {} holds a NaN or an infinity", name);
    }
    used_.insert(name);
    return values;
  }

  /// A batch norm is `scale * (x - mean) + shift`, so the weights and a bias can take its place.
  Layer& add_convolution(const std::string& name, const std::string& norm, int input, int side,
                         int stride, std::optional<std::int64_t> wanted_outputs = {}) {
    constexpr double epsilon = 1e-5;
    const std::int64_t inputs = channels_of(input);
    const std::int64_t outputs = wanted_outputs.value_or(outputs_of(name + ".weight"));
    const std::vector weights = take(name + ".weight", {outputs, inputs, side, side});
    const std::vector gain = take(norm + ".weight", {outputs});
    const std::vector mean = take(norm + ".running_mean", {outputs});
    const std::vector variance = take(norm + ".running_var", {outputs});
    if (std::ranges::min(variance) < 0) {
      reject(file_.path(), "it is damaged: {}.running_var holds a negative variance", norm);
    }
    std::vector bias = take(norm + ".bias", {outputs});
    std::vector<double> scales(outputs);
    for (std::int64_t c = 0; c < outputs; ++c) {
      scales[c] = gain[c] / std::sqrt(variance[c] + epsilon);
      bias[c] = static_cast<float>(bias[c] - mean[c] * scales[c]);
    }
    return layers_.emplace_back(Layer{.name = name,
                                      .input = input,
                                      .stride = stride,
                                      .weights_shape = {side, side, inputs, outputs},
                                      .weights = reorder(weights, side * side, scales),
                                      .bias = std::move(bias)});
  }

  void add_block(const std::string& prefix, int stride) {
    const int input = last();
    int shortcut = input;
    if (stride > 1) {
      add_convolution(prefix + "downsample.0", prefix + "downsample.1", input, 1, stride);
      shortcut = last();
    }
    add_convolution(prefix + "conv1", prefix + "bn1", input, 3, stride).has_relu = true;
    Layer& second =
        add_convolution(prefix + "conv2", prefix + "bn2", last(), 3, 1, channels_of(shortcut));
    second.residual = shortcut;
    second.has_relu = true;
  }

  void add_classifier() {
    const std::int64_t inputs = channels_of(last());
    const std::int64_t classes = outputs_of("fc.weight");
    const std::vector weights = take("fc.weight", {classes, inputs});
    layers_.push_back({.name = "fc",
                       .input = last(),
                       .weights_shape = {1, 1, inputs, classes},
                       .weights = reorder(weights, 1, std::vector(classes, 1.0)),
                       .bias = take("fc.bias", {classes})});
  }

  /// A related network holds all that this one needs, and would give wrong answers without the
  /// rest.
  void check_all_used() const {
    for (const auto& [name, entry] : file_.entries()) {
      if (!used_.contains(name) && !name.ends_with(".num_batches_tracked")) {
        reject(file_.path(), "it holds {}, which a ResNet of basic blocks has no place for", name);
      }
    }
  }

  const Safetensors& file_;
  std::set<std::string> used_;
  std::vector<Layer> layers_;
};

}  // namespace

std::vector<Layer> read_resnet(const Safetensors& file) { return ResnetReader{file}.read(); }

}  // namespace examples
