#pragma once

#include "kernels/cost_model.hpp"
#include "kernels/recipes.hpp"

/// Chooses the tiles of kernels that are bound by memory.
namespace tw::kernels {

struct StreamingOptions {
  std::int64_t most_parts = 1;
  std::int64_t batch = 1;  ///< How many such tensors one launch has.
  /// The results of a matrix's reduction form a row, which a tile must store in whole texels.
  bool gives_row = false;
};

/// The cheapest. `how` counts its axis from the front.
[[nodiscard]] Split<Shape> plan_streaming(const Target& target, const TensorInfo& src,
                                          const Traversal& how, StreamingOptions options = {});

/// The axes of src that a tile may be long on, from the result's innermost. A tile follows the rows
/// of what is read and of what is written. Where those might leave it small, it has a third axis.
/// `how` has its order spelled out.
[[nodiscard]] std::vector<int> find_tiled_axes(const Traversal& how);

/// The two innermost extents of the best tile, for a kernel whose others are 1.
[[nodiscard]] Blocks streaming_blocks(const Target& target, const TensorInfo& src,
                                      const Traversal& how = {});

}  // namespace tw::kernels
