#pragma once

#include "ir/builder.hpp"

namespace tw::ir {

[[nodiscard]] constexpr bool repeats(Border border) { return border >= Border::mirror; }

/// Whether a load past an end of the axis gives one of its elements.
[[nodiscard]] constexpr bool redirects(AccessAxis axis) {
  return axis.low == Border::clamp || axis.high == Border::clamp || repeats(axis.low);
}

/// The coordinate that such a load takes. If the axis is empty, it means nothing.
Id redirect(Builder& builder, Id coordinate, Id size, AccessAxis axis);

/// A coordinate within `size` of zero that a border which repeats cannot tell from this one.
Id bring_near(Builder& builder, Id coordinate, Id size, Border border);

}  // namespace tw::ir
