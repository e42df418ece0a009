#pragma once

#include <functional>
#include <map>
#include <string>
#include <tilewright/tilewright.hpp>
#include <tuple>
#include <vector>

#include "resnet/model.hpp"

namespace examples {

/// Layers on a device: one launch for each, with all its tensors in one format.
class Network {
 public:
  struct Step {
    std::string name;
    tw::PreparedLaunch launch;
    tw::Tensor result;
    double flops = 0;

    /// Launches it alone, on what the earlier steps last gave, and waits.
    [[nodiscard]] double time() const;
  };

  /// For pictures of the shape [batch, height, width, 3]. The driver builds the kernels here, and
  /// `on_ready` gets each step in turn.
  Network(tw::Device device, const std::vector<Layer>& layers, const tw::Shape& pictures,
          tw::TensorFormat format = {}, const std::function<void(const Step&)>& on_ready = {});

  /// The logits of each picture.
  [[nodiscard]] std::vector<float> operator()(const std::vector<float>& pictures) const;

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

 private:
  const tw::Tensor& result(int number) const;
  Step convolution(const Layer& layer);
  Step pool(const Layer& layer);

  tw::Device device_;
  tw::TensorFormat format_;
  tw::Tensor pictures_;
  std::vector<Step> steps_;
  /// By window, stride, residual and ReLU. Each shares its kernels among layers of like shapes.
  std::map<std::tuple<std::int64_t, int, bool, bool>, tw::Launcher> convolutions_;
  tw::LaunchList whole_;
};

}  // namespace examples
