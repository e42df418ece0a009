#pragma once

#include <optional>
#include <vector>

#include "tilewright/kernels/blocks.hpp"

namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// What a kernel that is bound by memory does with the tiles of a tensor. By default each
/// work-group loads one, and stores a result of the same shape.
struct Traversal {
  /// A group loops along this axis a tile at a time, and reduces it. -1 is the innermost.
  std::optional<int> reduced_axis{};
  /// It then stores a result for each element, as softmax does. What fits one tile is read once.
  bool normalises = false;
  /// Without a reduction: axis `a` of the result is axis `order[a]` of the tensor.
  std::vector<int> order{};
};

/// A good group tile of `src`, with no tuning. Near shapes get the same tile, so a new size seldom
/// costs a compile.
[[nodiscard]] Shape streaming_tile(const Target& target, const TensorInfo& src,
                                   const Traversal& how = {},
                                   SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
