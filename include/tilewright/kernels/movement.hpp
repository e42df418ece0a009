#pragma once

#include <vector>

#include "tilewright/kernels/blocks.hpp"

/// Kernels that move elements of any type.
namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// Takes src and dst. Axis `a` of dst is axis `order[a]` of src; by default the last two swap.
[[nodiscard]] Recipe transpose(const Target& target, const TensorInfo& src,
                               std::vector<int> order = {},
                               SourceLocation location = SourceLocation::current());

/// Takes src, a row of i32 indices, and dst, which has src's slice at each index along `axis`. A
/// negative index counts from the end, and one beyond either end gives zeros.
[[nodiscard]] Recipe gather(const Target& target, const TensorInfo& src, int axis,
                            SourceLocation location = SourceLocation::current());

/// Takes src, i32 indices, and dst of the indices' shape. Each element comes from its own place in
/// src, but for `axis`, on which its index counts as in `gather`.
[[nodiscard]] Recipe gather_elements(const Target& target, const TensorInfo& src, int axis,
                                     SourceLocation location = SourceLocation::current());

/// Takes src of [batch, some axes, row], i32 indices of [batch, points, one for each of those
/// axes], and dst of [batch, points, row]. The indices count as in `gather`.
[[nodiscard]] Recipe gather_points(const Target& target, const TensorInfo& src,
                                   SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
