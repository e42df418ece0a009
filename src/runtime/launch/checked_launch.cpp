#include "runtime/launch/checked_launch.hpp"

#include <cstring>

#include "abi/resources.hpp"

namespace tw::runtime {
namespace {

// A loop, since two calls of memcmp would take longer at the usual ranks.
bool has_same_geometry(const abi::TensorArgument& a, const abi::TensorArgument& b) {
  if (a.element != b.element || a.offset != b.offset || a.format != b.format ||
      a.shape.size() != b.shape.size())
    return false;
  for (std::size_t axis = 0; axis < a.shape.size(); ++axis) {
    if (a.shape[axis] != b.shape[axis] || a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

bool is_as_expected(const CheckedLaunch::Expected& expected, const Operands::Operand& operand) {
  if (const auto* tensor = std::get_if<abi::TensorArgument>(&expected.value))
    return operand.tensor != nullptr && has_same_geometry(*tensor, operand.tensor->view);
  const auto& scalar = std::get<Scalar>(expected.value);
  return operand.scalar != nullptr && operand.scalar->type() == scalar.type() &&
         (expected.takes_any_value || operand.scalar->bits() == scalar.bits());
}

}  // namespace

std::vector<abi::LaunchArgument> Operands::describe() const {
  std::vector<abi::LaunchArgument> described;
  described.reserve(values.size());
  for (const auto& [tensor, scalar] : values)
    tensor != nullptr ? described.emplace_back(tensor->view) : described.emplace_back(*scalar);
  for (const Alias& alias : aliases) {
    const void* replaced = std::get<abi::TensorArgument>(described[alias.positions[0]]).buffer;
    const void* kept = std::get<abi::TensorArgument>(described[alias.positions[1]]).buffer;
    for (abi::LaunchArgument& argument : described) {
      auto* tensor = std::get_if<abi::TensorArgument>(&argument);
      if (tensor != nullptr && tensor->buffer == replaced) tensor->buffer = kept;
    }
  }
  return described;
}

bool CheckedLaunch::matches(const Operands& operands, const std::optional<Window>& clip) const {
  const Operands::Operand* operand = operands.values.data();
  for (const Expected& each : expected) {
    if (!is_as_expected(each, *operand++)) return false;
  }
  return aliases == operands.aliases && window == clip;
}

void CheckedLaunch::pack_scalars(const Operands& operands, std::span<std::byte> block) const {
  if (scalars.empty()) return;
  std::memcpy(block.data(), scalars.data(), scalars.size());
  for (const Resource* resource : free_scalars)
    abi::pack_scalar(*resource, *operands.values[resource->argument].scalar, block);
}

}  // namespace tw::runtime
