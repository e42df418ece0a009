#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <tilewright/kernels.hpp>
#include <tilewright/tilewright.hpp>

/// ONNX's operators, on the ready-made kernels. The host computes only shapes and attributes.
namespace onnx {

namespace kernels = tw::kernels;
using tw::DataType;
using tw::Shape;
using tw::Tensor;
using tw::Value;
using Values = std::vector<Value>;
using Formula = std::function<Value(const Values&)>;

/// One test: an operator with its inputs on the device, and room for its outputs.
struct Node {
  [[nodiscard]] bool has_input(std::size_t number) const {
    return number < inputs.size() && inputs[number];
  }
  [[nodiscard]] const Tensor& input(std::size_t number = 0) const {
    return inputs.at(number).value();
  }
  [[nodiscard]] const Tensor& output(std::size_t number = 0) const {
    return outputs.at(number).value();
  }
  /// Of an input that is really an attribute, such as a list of axes.
  [[nodiscard]] std::vector<double> numbers(std::size_t number) const;
  template <class T>
  [[nodiscard]] T get(const char* attribute, T otherwise) const {
    return attributes.value(attribute, std::move(otherwise));
  }
  /// Counted from the start of the first input.
  [[nodiscard]] int axis(int otherwise) const;

  [[nodiscard]] const tw::Target& target() const { return device.target(); }
  void launch(const kernels::Recipe& recipe, const std::vector<tw::Argument>& arguments) const;
  /// Stores a formula of tensors that broadcast to `dst`, converted to its type.
  void compute(const Tensor& dst, const std::vector<Tensor>& operands,
               const Formula& formula) const;
  [[nodiscard]] Tensor computed(DataType type, const Shape& shape,
                                const std::vector<Tensor>& operands, const Formula& formula) const;
  [[nodiscard]] Tensor converted(const Tensor& x, DataType type) const;

  tw::Device device;
  std::string name;
  nlohmann::json attributes;
  std::vector<std::optional<Tensor>> inputs{};
  std::vector<std::optional<Tensor>> outputs{};
};

using Operators = std::map<std::string, std::function<void(const Node&)>>;

[[nodiscard]] Operators elementwise_operators();
[[nodiscard]] Operators line_operators();
[[nodiscard]] Operators picture_operators();
[[nodiscard]] Operators product_operators();

[[nodiscard]] int rank_of(const Tensor& x);
[[nodiscard]] tw::TensorInfo info_of(const Tensor& x);
/// The product of the extents from `first` up to `end`.
[[nodiscard]] std::int64_t count_of(const Shape& shape, int first, int end);

// Views.
[[nodiscard]] Tensor reshaped(const Tensor& dense, const Shape& shape);
[[nodiscard]] Tensor permuted(const Tensor& x, const std::vector<int>& order);
[[nodiscard]] Tensor with_last(const Tensor& x, int axis);
[[nodiscard]] Tensor expanded(const Tensor& x, const Shape& shape);
/// A row of parameters, which then lies along `axis` of `rank` axes. A single one stays as it is.
[[nodiscard]] Tensor along(const Tensor& row, int axis, int rank);

}  // namespace onnx
