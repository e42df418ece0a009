#pragma once

#include "kernels/cost_model.hpp"
#include "tilewright/kernels/gemm.hpp"

/// How `gemm` and `Gemm` choose their blocks and splits.
namespace tw::kernels {

[[nodiscard]] bool is_with_vector(const GemmOptions& options, GemmShape shape);
/// Whether each result is best a dot product of two rows, since so few would not repay turning b.
[[nodiscard]] bool suits_dots(const Target& target, const GemmOptions& options, GemmShape shape);

/// The defaults of `gemm`'s recipe.
[[nodiscard]] Blocks gemm_blocks(const Target& target, const GemmOptions& options, GemmShape shape);
[[nodiscard]] Split<Blocks> split_gemm(const Target& target, const GemmOptions& options,
                                       GemmShape shape);

}  // namespace tw::kernels
