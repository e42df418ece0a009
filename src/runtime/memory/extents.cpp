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

std::optional<std::int64_t> reach_of(const Shape& shape, const Shape& strides) {
  if (element_count(shape) == 0) return 0;
  std::optional<std::int64_t> reach = 1;
  for (int axis = 0; reach && axis < rank_of(shape); ++axis) {
    const std::optional<std::int64_t> step = checked_product(shape[axis] - 1, strides[axis]);
    reach = step ? checked_sum(*reach, *step) : std::nullopt;
  }
  return reach;
}

}  // namespace tw::runtime
