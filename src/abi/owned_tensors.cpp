#include "abi/launch.hpp"
#include "ir/kernel_internals.hpp"
#include "support/packing.hpp"
#include "tilewright/kernel.hpp"

namespace tw {

Kernel Kernel::with_owned(std::string_view argument, DataType type,
                          std::span<const std::byte> bytes, const Shape& shape,
                          std::optional<TensorFormat> format, SourceLocation location) const {
  if (function_->assumptions) fail(location, "kernel \"{}\" has been lowered already", name());
  ir::Signature signature = *function_->signature;
  const int position = find_tensor(signature, argument, location);
  ir::Argument& owned = signature.arguments[position];
  if (owned.written) {
    fail(location, R"(kernel "{}" writes "{}", and can own only what it reads)", name(), argument);
  }
  const TensorFormat dense{Storage::buffer, DataLayout::bhwc};
  const TensorFormat fallback =
      find_format_problem(dense, type, shape).empty() ? dense : TensorFormat{};
  const TensorFormat chosen = format.value_or(owned.format.value_or(fallback));
  abi::check_tensor(signature, position,
                    abi::describe_tensor(owned.name, type, {shape}, chosen, nullptr, location),
                    location);

  owned.format = chosen;
  owned.type.shape = shape;
  owned.owned =
      std::make_shared<const std::vector<std::byte>>(chosen.pack(type, shape, bytes, location));
  ir::Function function = *function_;
  for (ir::Op& op : function.ops) {
    if (op.code == ir::Opcode::argument && op.position() == position) op.type = owned.type;
  }
  function.signature = std::make_shared<const ir::Signature>(std::move(signature));
  return KernelInternals::wrap(std::move(function));
}

}  // namespace tw
