#pragma once

#include "kernels/cost_model.hpp"
#include "kernels/recipes.hpp"
#include "tilewright/kernels/gemm.hpp"

namespace tw::kernels {

/// Whether `target` multiplies this type on tensor cores.
[[nodiscard]] bool uses_tensor_cores(const Target& target, DataType type,
                                     Precision precision = Precision::full);

/// `most`, with the class of rows up to its own that costs a CPU the fewest cycles.
[[nodiscard]] Blocks with_best_rows(const Target& target, DataType type, GemmShape shape,
                                    Blocks most);

/// `blocks`, for a kernel that keeps more in registers than one product's accumulators.
/// They are smaller where those alone would nearly fill the registers.
[[nodiscard]] Blocks crowded(const Target& target, Blocks blocks);

/// `blocks`, for a plain product whose coordinates take some registers too.
[[nodiscard]] inline Blocks with_room_for_coordinates(const Target& target, Blocks blocks) {
  if (is_mali(target)) blocks.m = std::min(blocks.m, 16);
  return blocks;
}

/// A piece that converts to `type`.
[[nodiscard]] Piece convert_to(DataType type);

/// Whether it takes any tensor of scales or zero points.
[[nodiscard]] bool has_parameter_tensors(const GemmOptions& options);

/// The defaults of `gemm`'s recipe.
[[nodiscard]] Blocks gemm_blocks(const Target& target, const GemmOptions& options, GemmShape shape);

// A GEMM in two launches, for `Gemm`.

[[nodiscard]] Split split_gemm(const Target& target, const GemmOptions& options, GemmShape shape);
/// Takes a, b and `parts`, of shape [parts, M, N]. Each part sums its share of the steps along K.
[[nodiscard]] Kernel gemm_parts(const GemmOptions& options, Blocks blocks);
/// Takes a GEMM's arguments, with `parts` before c.
[[nodiscard]] Kernel gemm_sum_of_parts(const Target& target, const GemmOptions& options);

}  // namespace tw::kernels
