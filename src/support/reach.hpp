#pragma once

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "support/types.hpp"

namespace tw {

/// The elements of memory that a view spans. Both counts are 0 for an empty view.
struct Reach {
  std::int64_t behind = 0;  ///< Before its first element, where strides are negative.
  std::int64_t ahead = 0;   ///< From its first element on.

  [[nodiscard]] bool fits(std::int64_t offset, std::int64_t elements) const {
    return behind <= offset && ahead <= elements - offset;
  }
};

/// There is none if a count does not fit 62 bits.
[[nodiscard]] inline std::optional<Reach> reach_of(const Shape& shape, const Shape& strides) {
  constexpr std::int64_t most = std::int64_t{1} << 62;
  if (std::ranges::count(shape, 0) > 0) return Reach{};
  Reach reach{0, 1};
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    std::int64_t& side = strides[axis] < 0 ? reach.behind : reach.ahead;
    side = multiply_add(shape[axis] - 1, std::abs(std::max(strides[axis], -most)), side);
    if (side >= most) return {};
  }
  return reach;
}

}  // namespace tw
