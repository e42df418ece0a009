#include "node.hpp"

#include <algorithm>
#include <numeric>

namespace onnx {

std::vector<double> Node::numbers(std::size_t number) const {
  if (!has_input(number) || input(number).element_count() == 0) return {};
  if (input(number).type() == tw::f32) {
    const std::vector<float> floats = input(number).download<float>();
    return {floats.begin(), floats.end()};
  }
  const std::vector<int> integers = converted(input(number), tw::i32).download<int>();
  return {integers.begin(), integers.end()};
}

int Node::axis(int otherwise) const {
  return (get("axis", otherwise) + rank_of(input())) % rank_of(input());
}

void Node::launch(const kernels::Recipe& recipe, const std::vector<tw::Argument>& arguments) const {
  device.compile(recipe.kernel())(arguments);
}

void Node::compute(const Tensor& dst, const std::vector<Tensor>& operands,
                   const Formula& formula) const {
  std::vector<tw::TensorInfo> infos;
  infos.reserve(operands.size());
  // Their extents of 1 broadcast at the launch.
  for (const Tensor& operand : operands)
    infos.push_back({operand.type(), Shape(rank_of(dst), tw::dynamic)});
  std::vector<tw::Argument> arguments;
  for (const Tensor& operand : operands) {
    Shape shape = operand.shape();
    shape.insert(shape.begin(), rank_of(dst) - shape.size(), 1);
    arguments.emplace_back(shape == operand.shape() ? operand : expanded(operand, shape));
  }
  arguments.emplace_back(dst);
  const auto function = [&](const Values& x) { return cast(formula(x), dst.type()); };
  device.compile(kernels::elementwise(target(), infos, function).kernel({2, 8}))(arguments);
}

Tensor Node::computed(DataType type, const Shape& shape, const std::vector<Tensor>& operands,
                      const Formula& formula) const {
  Tensor dst = device.allocate(type, shape);
  compute(dst, operands, formula);
  return dst;
}

Tensor Node::converted(const Tensor& x, DataType type) const {
  return computed(type, x.shape(), {x}, [](const Values& each) { return each[0]; });
}

int rank_of(const Tensor& x) { return static_cast<int>(x.shape().size()); }

tw::TensorInfo info_of(const Tensor& x) { return {x.type(), x.shape()}; }

std::int64_t count_of(const Shape& shape, int first, int end) {
  return std::accumulate(shape.begin() + first, shape.begin() + end, std::int64_t{1},
                         std::multiplies{});
}

Tensor reshaped(const Tensor& dense, const Shape& shape) {
  return dense.view(shape, {}, dense.offset());
}

Tensor permuted(const Tensor& x, const std::vector<int>& order) {
  Shape shape;
  Shape strides;
  for (const int axis : order) {
    shape.push_back(x.shape().at(axis));
    strides.push_back(x.strides().at(axis));
  }
  return x.view(shape, strides, x.offset());
}

Tensor with_last(const Tensor& x, int axis) {
  std::vector<int> order(rank_of(x));
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return permuted(x, order);
}

Tensor expanded(const Tensor& x, const Shape& shape) {
  Shape strides(shape.size());
  for (int from_end = 1; from_end <= rank_of(x); ++from_end) {
    if (x.shape().end()[-from_end] == shape.end()[-from_end])
      strides.end()[-from_end] = x.strides().end()[-from_end];
  }
  return x.view(shape, strides, x.offset());
}

Tensor along(const Tensor& row, int axis, int rank) {
  if (row.element_count() == 1) return reshaped(row, {});
  Shape shape(rank, 1);
  shape.at(axis) = row.element_count();
  return reshaped(row, shape);
}

}  // namespace onnx
