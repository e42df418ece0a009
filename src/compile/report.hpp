#pragma once

#include <string>

#include "ir/function.hpp"
#include "tilewright/target.hpp"

namespace tw::compile {

/// What lowering chose and why, in the order of the user's lines.
[[nodiscard]] std::string write_report(const ir::Function& lowered, const Target& target);

}  // namespace tw::compile
