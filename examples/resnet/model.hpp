#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "resnet/safetensors.hpp"

namespace examples {

/// What one launch computes. Results are numbered from 1, in the order of the layers; 0 is the
/// picture.
struct Layer {
  enum class Kind : std::uint8_t { convolution, max_pool, global_average };

  std::string name;
  Kind kind = Kind::convolution;
  int input = 0;
  int stride = 1;

  // A convolution gives relu(input * weights + bias + residual).
  std::vector<std::int64_t> weights_shape{};  ///< Height, width, inputs and outputs.
  std::vector<float> weights{};
  std::vector<float> bias{};
  std::optional<int> residual{};
  bool has_relu = false;
};

/// A ResNet of basic blocks, from tensors named as timm and torchvision name them. Each batch norm
/// is folded into its convolution, and the classifier is a convolution of one pixel.
std::vector<Layer> read_resnet(const Safetensors& file);

}  // namespace examples
