#include "layout/boxes.hpp"

#include <algorithm>
#include <numeric>

#include "support/types.hpp"

namespace tw::layout {

std::optional<Shape> find_box(const Layout& layout, const Shape& shape, BoxLimits limits) {
  if (layout.item_count() * layout.storage_size() != element_count(shape)) return {};
  Shape box = shape;
  for (const Digit& digit : layout.digits()) {
    if (digit.axis == replicated) return {};
    if (digit.level == Level::subgroup) box[digit.axis] = std::min(box[digit.axis], digit.stride);
  }
  box.back() = std::gcd(box.back(), limits.line);
  if (!split_at(layout, box)) return {};
  for (int axis = 0; axis + 1 < rank_of(box); ++axis) {
    while (element_count(box) > limits.elements && box[axis] % 2 == 0) {
      Shape half = box;
      half[axis] /= 2;
      if (!split_at(layout, half)) break;
      box = half;
    }
  }
  return box;
}

std::optional<Layout> split_at(const Layout& layout, const Shape& box) {
  std::vector<Digit> digits;
  for (Digit digit : layout.digits()) {
    const std::int64_t edge = box[digit.axis];
    const std::int64_t end = digit.stride * digit.extent;
    const bool stays_within = digit.level == Level::lane || digit.level == Level::vector;
    if (end > edge) {
      if (stays_within || end % edge != 0 ||
          std::max(edge, digit.stride) % std::min(edge, digit.stride) != 0)
        return {};
      if (digit.stride < edge) {
        digits.push_back({digit.level, end / edge, digit.axis, edge});
        digit.extent = edge / digit.stride;
      }
    }
    digits.push_back(digit);
  }
  return Layout{std::move(digits)};
}

}  // namespace tw::layout
