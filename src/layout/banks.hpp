#pragma once

#include <cstdint>
#include <vector>

#include "layout/arrangements.hpp"

namespace tw::layout {

/// The array in local memory through which a tile passes between the layouts `users`. Its order of
/// axes and its swizzle are those with the fewest bank conflicts, and it has no padding.
[[nodiscard]] Layout with_fewest_conflicts(const Shape& shape, std::int64_t element_bytes,
                                           const std::vector<Layout>& users, Group group);

/// An array whose rows run along `inner_axis`, each followed by `padding` spare elements.
[[nodiscard]] Layout in_rows(const Shape& shape, int inner_axis, std::int64_t padding = 0);

}  // namespace tw::layout
