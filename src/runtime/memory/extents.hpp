#pragma once

#include <cstdint>
#include <optional>

#include "tilewright/data_type.hpp"
#include "tilewright/error.hpp"

namespace tw::runtime {

/// Throws unless each extent is known and not negative, and 63 bits can count the bytes.
void check_shape(DataType type, const Shape& shape, SourceLocation location);

/// Returns the number of elements from a view's first to its last, both included. That is 0 for an
/// empty view, and nothing if it does not fit 63 bits.
[[nodiscard]] std::optional<std::int64_t> reach_of(const Shape& shape, const Shape& strides);

}  // namespace tw::runtime
