#pragma once

#include <cstdint>
#include <optional>

#include "tilewright/data_type.hpp"
#include "tilewright/error.hpp"

namespace tw::runtime {

/// Throws unless each extent is known and not negative, and 63 bits can count the bytes.
void check_shape(DataType type, const Shape& shape, SourceLocation location);

}  // namespace tw::runtime
