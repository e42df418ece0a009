#pragma once

#include "kernels/cost_model.hpp"
#include "kernels/recipes.hpp"

/// Chooses the tiles of kernels that are bound by memory.
namespace tw::kernels {

/// With several parts, each reduces a share of the axis, and a second stage joins them.
struct StreamingPlan {
  Shape tile;
  std::int64_t parts = 1;
};

/// The cheapest, in at `most` so many parts, for a `batch` of such tensors. `how` names its axis
/// from the front.
[[nodiscard]] StreamingPlan plan_streaming(const Target& target, const TensorInfo& src,
                                           const Traversal& how, std::int64_t most = 1,
                                           std::int64_t batch = 1);

/// The two innermost extents of the best tile, for a kernel whose others are 1.
[[nodiscard]] Blocks streaming_blocks(const Target& target, const TensorInfo& src,
                                      const Traversal& how = {});

}  // namespace tw::kernels
