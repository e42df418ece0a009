#pragma once

#include <functional>
#include <optional>
#include <string>
#include <tilewright/tilewright.hpp>
#include <vector>

#include "matrix.hpp"

/// Kinds of layer. peers/torch_layers.py has PyTorch's call for each.
namespace bench::layers {

inline constexpr float epsilon = 1e-5F;  ///< Of the norms, as in torch_layers.py.

/// The random inputs of a layer, on the host and on the device.
class Inputs {
 public:
  Inputs(tw::Device on, tw::DataType element) : device{std::move(on)}, type{element} {}

  /// Adds a tensor that is uniform in [-scale, scale), and returns it.
  tw::Tensor add(const tw::Shape& shape, float scale = 1);
  /// An element of input `number`, by its row-major position.
  [[nodiscard]] double at(int number, std::int64_t position) const;

  tw::Device device;
  tw::DataType type;
  std::vector<Matrix> matrices;
};

/// One layer, as a user of the ready-made kernels would run it, with no tuning.
struct Problem {
  tw::Launcher launch;
  std::vector<tw::Argument> before;  ///< The arguments before the result.
  tw::Shape result;
  /// An element of the result by its row-major position, in float64 from the definition.
  std::function<double(std::int64_t)> expected;
  std::optional<double> flops{};
  std::vector<tw::Argument> after{};
};

struct Family {
  std::string name;
  std::string sizes;  ///< What the numbers of the shape mean.
  /// The problem refers to `inputs`.
  Problem (*pose)(Inputs& inputs, const tw::Shape& shape);
};

[[nodiscard]] std::vector<Family> families();
[[nodiscard]] Problem encoder(Inputs& in, const tw::Shape& shape);

/// A layer of a published model.
struct Layer {
  std::string name;
  std::string family;
  tw::Shape shape;
  std::optional<tw::DataType> type{};  ///< If it is not that of --dtype.
};

[[nodiscard]] std::vector<Layer> published_layers();

}  // namespace bench::layers
