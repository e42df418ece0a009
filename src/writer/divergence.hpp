#pragma once

#include <functional>
#include <vector>

#include "ir/function.hpp"

namespace tw::writer {

using OpTest = std::function<bool(const ir::Op&)>;

/// By operation: whether its operands, or whether it is reached, may depend on the result of a
/// source or on a variable that raw code wrote. What goes through memory is not followed.
[[nodiscard]] std::vector<bool> find_dependents(const ir::Function& function,
                                                const ir::Region& body, const OpTest& is_source);

/// Throws a user error if something that a group does together stands where only some of its
/// work-items may come.
void check_divergence(const ir::Function& function, const ir::Region& body);

}  // namespace tw::writer
