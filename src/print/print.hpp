#pragma once

#include "ir/function.hpp"
#include "tilewright/generated_kernel.hpp"
#include "tilewright/target.hpp"

namespace tw::print {

/// The source of a fully lowered function, in the target's language.
[[nodiscard]] GeneratedKernel print(const ir::Function& function, const Target& target);

}  // namespace tw::print
