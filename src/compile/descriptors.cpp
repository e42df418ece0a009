#include "tilewright/descriptors.hpp"

#include "abi/resources.hpp"
#include "ir/kernel_internals.hpp"
#include "lower/passes.hpp"

namespace tw {

std::vector<Resource> detail::declared_resources(const Kernel& kernel, const Target& target,
                                                 AccessMode access, SourceLocation location) {
  using Role = Resource::Role;
  ir::Function function = KernelInternals::function(kernel);
  ir::Signature signature = *function.signature;
  for (ir::Argument& argument : signature.arguments) {
    argument.read = access != AccessMode::write;
    argument.written = access != AccessMode::read;
    if (argument.written && argument.space == AddressSpace::constant) {
      fail(location, "\"{}\" is in constant memory, which cannot be written", argument.name);
    }
  }
  function.assumptions = {abi::settle_facts(signature, {}), 0};
  function.signature = std::make_shared<const ir::Signature>(signature);
  passes::check_features(function, target);
  passes::check_formats(function, target);

  std::vector<Resource> resources;
  for (int position = 0; position < std::ssize(signature.arguments); ++position) {
    const ir::Type& type = signature.arguments[position].type;
    const auto add = [&](Role role, int axis = 0) {
      resources.push_back(abi::describe(function, target, position, role, axis));
    };
    add(type.is_scalar() ? Role::scalar : Role::memory);
    if (type.is_scalar()) continue;
    const bool is_strided = assumed_format(function, position) == TensorFormat{};
    if (is_strided) add(Role::offset);
    for (int axis = 0; axis < type.rank(); ++axis) {
      if (type.shape[axis] == dynamic) add(Role::size, axis);
      if (is_strided) add(Role::stride, axis);
    }
  }
  abi::place(resources, target);
  return resources;
}

}  // namespace tw
