#pragma once

#include <span>

#include "ir/op.hpp"

namespace tw::ir {

/// The meaning of an element-wise operation on one element of each operand. Folding, launch checks
/// and the interpreter all use it, so they cannot disagree.
[[nodiscard]] Scalar evaluate(const Op& op, std::span<const Scalar> operands);

}  // namespace tw::ir
