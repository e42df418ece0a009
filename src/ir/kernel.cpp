#include "tilewright/kernel.hpp"

#include "ir/function.hpp"
#include "ir/signature.hpp"

namespace tw {

const std::string& Kernel::name() const { return function_->signature->name; }

std::string Kernel::dump() const { return ir::dump(*function_); }

}  // namespace tw
