#pragma once

#include <vector>

#include "ir/function.hpp"
#include "tilewright/fusion.hpp"

namespace tw::transforms {

/// What a chain of pieces does to one element: scalar operations, with no control flow. Argument 0
/// is the input. A load stands for an extra tensor's element, and a tile_origin for a coordinate.
struct Trace {
  ir::Function function;
  ir::Id result;
};

/// Runs the pieces on an element of a tensor of `rank`. Throws unless they are element-wise.
[[nodiscard]] Trace trace(const std::vector<Piece>& pieces, DataType input, int rank,
                          SourceLocation location);

}  // namespace tw::transforms
