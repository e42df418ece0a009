#pragma once

#include "layout/arrangements.hpp"

namespace tw::layout {

/// Like `blocked`, for a scan along `axis`. Subgroups need barriers to exchange their totals, so
/// they take whole lines if they can, and otherwise one long run of a line each.
[[nodiscard]] Layout blocked_for_scan(const Shape& shape, int axis, int inner_axis, Widths widths,
                                      Group group);

}  // namespace tw::layout
