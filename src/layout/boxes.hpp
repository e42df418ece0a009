#pragma once

#include <optional>

#include "layout/layout.hpp"

/// Cuts each subgroup's part of a tile into rectangles, which it can hand on without the others.
namespace tw::layout {

struct BoxLimits {
  std::int64_t line;      ///< The most elements along the last axis. A power of two.
  std::int64_t elements;  ///< What a box should have at most, if its lanes allow that.
};

/// The shape of such boxes, if every element is held once and the subgroups' parts are made of
/// them.
[[nodiscard]] std::optional<Shape> find_box(const Layout& layout, const Shape& shape,
                                            BoxLimits limits);

/// The same arrangement, with each digit either within a box or stepping by whole boxes.
[[nodiscard]] std::optional<Layout> split_at(const Layout& layout, const Shape& box);

[[nodiscard]] inline bool is_within(const Digit& digit, const Shape& box) {
  return digit.stride < box[digit.axis];
}

}  // namespace tw::layout
