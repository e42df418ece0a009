#include "tilewright/kernel.hpp"

#include "ir/kernel_internals.hpp"

namespace tw {

const std::string& Kernel::name() const { return function_->signature->name; }

std::string Kernel::dump() const { return ir::dump(*function_); }

Kernel Kernel::attributed_to(SourceLocation location) const {
  ir::Signature signature = *function_->signature;
  signature.location = location;
  for (ir::Requirement& requirement : signature.requirements) requirement.location.reset();
  ir::Function function = *function_;
  for (ir::Op& op : function.ops) op.location = location;
  function.signature = std::make_shared<const ir::Signature>(std::move(signature));
  return KernelInternals::wrap(std::move(function));
}

}  // namespace tw
