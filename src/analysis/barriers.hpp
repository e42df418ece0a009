#pragma once

#include <vector>

#include "ir/function.hpp"
#include "tilewright/target.hpp"

namespace tw::ir {

/// By operation: whether it is or holds a barrier, a return, or a break or continue of a loop that
/// holds one of those.
[[nodiscard]] std::vector<bool> find_barrier_control(const Function& function);

/// Whether the target would get wrong any barrier that the function had.
[[nodiscard]] bool has_faulty_barriers(const Function& function, const Target& target);

/// Whether several work-items meet at barriers that the target gets wrong, and one work-item could
/// do the work of them all.
[[nodiscard]] bool must_serialise(const Function& function, const Target& target);

}  // namespace tw::ir
