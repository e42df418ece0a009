#include "runtime/memory/extents.hpp"

#include <algorithm>

#include "support/diagnostics.hpp"
#include "support/types.hpp"

namespace tw::runtime {

void check_shape(DataType type, const Shape& shape, SourceLocation location) {
  std::optional bytes = static_cast<std::int64_t>(size_of(type));
  for (const std::int64_t extent : shape) {
    if (extent < 0) {
      fail(location, "a tensor cannot have the shape {}: each extent must be 0 or more",
           to_string(shape));
    }
    // An empty tensor has strides too, and they must not overflow.
    bytes = checked_product(*bytes, std::max<std::int64_t>(extent, 1));
    if (!bytes) fail(location, "the shape {} is too large for any tensor", to_string(shape));
  }
}

}  // namespace tw::runtime
