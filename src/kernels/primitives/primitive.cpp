#include "kernels/primitives/primitive.hpp"

#include <fmt/ranges.h>

#include <memory>

namespace tw::kernels {
namespace {

Kernel write_clear(const TensorInfo& info) {
  KernelWriter w{"clear"};
  const auto dst = w.declare_tensor_argument("dst", info);
  const Shape tile = innermost_tile(dst.rank(), {1, 256});
  w.store(dst, broadcast(w.constant(info.type, 0), tile), w.cover(dst, tile, Scope::group));
  return w.emit_kernel();
}

}  // namespace

void Primitive::add(std::string key, const std::function<Kernel()>& write,
                    const std::vector<Argument>& arguments) const {
  for (const Argument& argument : arguments) {
    if (const auto* tensor = std::get_if<Tensor>(&argument.value()))
      key += {static_cast<char>(tensor->type()), static_cast<char>(tensor->shape().size())};
  }
  stages.add(kernels.get(key, [&] { return device.compile(write_for(stages.location(), write)); }),
             arguments);
}

void Primitive::clear(const Tensor& tensor) const {
  add("clear", [&] { return write_clear(like(tensor)); }, {tensor});
}

Tensor Primitive::lines(int position) const {
  const Tensor& tensor = stages.tensor(position);
  require(!tensor.shape().empty(), "argument {} needs an axis", position);
  if (tensor.shape().size() > 1) return tensor;
  return tensor.view({1, tensor.shape()[0]}, {0, tensor.strides()[0]}, tensor.offset());
}

Tensor Primitive::lines(int position, DataType type, std::int64_t length) const {
  const Tensor& tensor = stages.tensor(position);
  Shape shape = stages.tensor(0).shape();
  shape.back() = length == dynamic && !tensor.shape().empty() ? tensor.shape().back() : length;
  require(tensor.type() == type && tensor.shape() == shape,
          "argument {} must be {}[{}], not {}[{}]", position, name_of(type), fmt::join(shape, ", "),
          name_of(tensor.type()), fmt::join(tensor.shape(), ", "));
  return lines(position);
}

Tensor Primitive::temporary(DataType type, const Tensor& like, std::int64_t length) const {
  Shape shape = like.shape();
  shape.back() = length;
  return stages.temporary(type, shape);
}

Launcher make_primitive(const Device& device, const char* name, int argument_count,
                        std::function<void(const Primitive&)> add_stages, SourceLocation location) {
  const auto kernels = std::make_shared<Memo<std::string, Launcher>>();
  const auto add = [=, add_stages = std::move(add_stages)](const Stages& stages) {
    add_stages({name, device, device.target(), stages, *kernels});
  };
  return staged_launcher(device, name, argument_count, add, location);
}

Partition::Partition(const Target& target, const Shape& shape, int elements, bool stacks)
    : step{block_for(shape.back(), stacks ? 4 : 64, elements)},
      rows{stacks ? rows_for(shape.end()[-2], step, elements) : 1} {
  // A unit hides the waits of one group with the work of others. A shorter part would not repay a
  // launch.
  const int groups = std::min(target.compute_units * (is_cpu(target) ? 1 : 6), 1024);
  const std::int64_t shortest = std::int64_t{step} * (is_cpu(target) ? 32 : 2);
  std::int64_t stacks_of_lines = count_blocks(shape.end()[-2], rows);
  for (const std::int64_t extent : std::span{shape}.first(shape.size() - 2))
    stacks_of_lines *= extent;
  const std::int64_t wanted =
      std::min(groups / std::max<std::int64_t>(stacks_of_lines, 1), shape.back() / shortest);
  share =
      std::max<std::int64_t>(
          count_blocks(count_blocks(shape.back(), step), std::max<std::int64_t>(wanted, 1)), 1) *
      step;
  parts = std::max<std::int64_t>(count_blocks(shape.back(), share), 1);
  most_parts = parts == 1 ? 1 : block_for(groups, 1, 1024);
}

OwnPart::OwnPart(KernelWriter& w, const Partition& partition, const TensorOperand& src,
                 const TensorOperand& per_part)
    : w_{w},
      rows_{partition.rows},
      step_{partition.step},
      most_parts_{partition.most_parts},
      share_{max(w.declare_scalar_argument("share", index), 1)},
      origin_{w.cover(per_part, innermost_tile(src.rank(), {rows_, 1}), Scope::group)},
      length_{src.dim(-1)},
      first_{min(min(number(), most_parts_ - 1) * (share_ / step_), length_ / step_) * step_},
      end_{min(first_ + share_, length_)} {}

Coords OwnPart::at(const Operand& position) const {
  Coords start = origin_;
  start.back() = position;
  return start;
}

Shape OwnPart::shape(std::int64_t length) const {
  return innermost_tile(static_cast<int>(origin_.size()), {rows_, static_cast<int>(length)});
}

void OwnPart::for_each_step(const std::function<void(const Value&)>& body) const {
  w_.for_range(first_, end_, step_, body);
}

Value OwnPart::load(const TensorOperand& tensor, const Value& start, const Sampler& sampler) const {
  return w_.load(tensor, at(start), shape(step_), sampler);
}

Value OwnPart::sum_before(const TensorOperand& per_part) const {
  const Value all = w_.load(per_part, at(0), shape(most_parts_));
  return reduce_sum(select(places(most_parts_) < number(), all, 0), -1);
}

int elements_at_a_time(const Target& target) {
  if (is_cpu(target)) return 1024;
  if (is_nvidia(target)) return 4096;
  return target.local_memory_bytes >= std::int64_t{32} * 1024 ? 1024 : 512;
}

bool is_dense(const Tensor& tensor) {
  std::int64_t stride = 1;
  for (auto axis = std::ssize(tensor.shape()) - 1; axis >= 0; --axis) {
    if (tensor.shape()[axis] > 1 && tensor.strides()[axis] != stride) return false;
    stride *= tensor.shape()[axis];
  }
  return tensor.format() == TensorFormat{};
}

}  // namespace tw::kernels
