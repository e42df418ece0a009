#pragma once

#include <vector>

#include "ir/function.hpp"
#include "print/dialect.hpp"

namespace tw::print {

/// For each value, whether it can be printed where it is used, and so needs no variable.
[[nodiscard]] std::vector<bool> find_inlined(const ir::Function& function, const Dialect& dialect);

}  // namespace tw::print
