#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/signature.hpp"

namespace tw::ir {

/// As C has it. Empty for an operation that is written as a call.
[[nodiscard]] std::string_view infix_symbol(Opcode code);

/// The expression as its author wrote it: "x.dim(1) == k".
[[nodiscard]] std::string spell(const HostExpression& expression, const Signature& signature);

/// The text of each of its operations.
[[nodiscard]] std::vector<std::string> spell_each(const HostExpression& expression,
                                                  const Signature& signature);

}  // namespace tw::ir
