#include "runtime/memory/extents.hpp"

#include <algorithm>

#include "support/diagnostics.hpp"
#include "support/types.hpp"

namespace tw::runtime {

void check_shape(DataType type, const Shape& shape, SourceLocation location) {
  auto bytes = static_cast<std::int64_t>(size_of(type));
  for (const std::int64_t extent : shape) {
    if (extent < 0) {
      fail(location, "a tensor cannot have the shape {}: each extent must be 0 or more",
           to_string(shape));
    }
    // An empty tensor has strides too, and they must not overflow.
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes)) {
      fail(location, "the shape {} is too large for any tensor", to_string(shape));
    }
  }
}

std::optional<std::int64_t> reach_of(const Shape& shape, const Shape& strides) {
  if (element_count(shape) == 0) return 0;
  std::int64_t reach = 1;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    std::int64_t step = 0;
    if (__builtin_mul_overflow(shape[axis] - 1, strides[axis], &step) ||
        __builtin_add_overflow(reach, step, &reach)) {
      return std::nullopt;
    }
  }
  return reach;
}

}  // namespace tw::runtime
