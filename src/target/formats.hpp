#pragma once

#include <string>

#include "tilewright/target.hpp"
#include "tilewright/tensor_format.hpp"

namespace tw::target {

/// Why `target` cannot hold such a tensor, or nothing. Limits are not checked for a shape with
/// dynamic extents.
[[nodiscard]] std::string find_problem(const Target& target, TensorFormat format, DataType type,
                                       const Shape& shape);

}  // namespace tw::target
