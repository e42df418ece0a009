#pragma once

#include <span>

#include "ir/op.hpp"

namespace tw::ir {

/// The meaning of an element-wise operation on one element of each operand. Folding, launch checks
/// and the interpreter all use it, so they cannot disagree.
[[nodiscard]] Scalar evaluate(const Op& op, std::span<const Scalar> operands);

/// The result of a combiner's region for the values of its arguments.
[[nodiscard]] Scalar evaluate(const CombinerRegion& region, std::vector<Scalar> arguments);

}  // namespace tw::ir
