#pragma once

#include "ir/function.hpp"

namespace tw::writer {

/// Throws a user error if something that a group does together stands where only some of its
/// work-items may come.
void check_divergence(const ir::Function& function, const ir::Region& body);

}  // namespace tw::writer
