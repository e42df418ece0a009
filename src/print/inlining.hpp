#pragma once

#include <vector>

#include "ir/function.hpp"

namespace tw::print {

/// For each value, whether it can be printed where it is used, and so needs no variable.
[[nodiscard]] std::vector<bool> find_inlined(const ir::Function& function);

}  // namespace tw::print
