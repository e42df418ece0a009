#pragma once

#include <vector>

#include "ir/function.hpp"

namespace tw::passes {

/// By operation: whether it is or holds a barrier, or a jump that passes over one in program order.
[[nodiscard]] std::vector<bool> find_barrier_control(const ir::Function& function);

}  // namespace tw::passes
