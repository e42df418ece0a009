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

struct StreamingOptions {
  std::int64_t most_parts = 1;
  std::int64_t batch = 1;  ///< How many such tensors one launch has.
  /// The results of a matrix's reduction form a row, which a tile must store in whole texels.
  bool gives_row = false;
};

/// The cheapest. `how` counts its axis from the front.
[[nodiscard]] StreamingPlan plan_streaming(const Target& target, const TensorInfo& src,
                                           const Traversal& how, StreamingOptions options = {});

/// The two innermost extents of the best tile, for a kernel whose others are 1.
[[nodiscard]] Blocks streaming_blocks(const Target& target, const TensorInfo& src,
                                      const Traversal& how = {});

}  // namespace tw::kernels
