#pragma once

#include <array>

#include "kernels/cost_model.hpp"
#include "kernels/recipes.hpp"
#include "tilewright/kernels/gemm.hpp"

namespace tw::kernels {

/// Whether `target` multiplies this type on tensor cores.
[[nodiscard]] bool uses_tensor_cores(const Target& target, DataType type,
                                     Precision precision = Precision::full);

/// The same for a CPU's matrix unit.
[[nodiscard]] inline bool uses_amx(const Target& target, DataType type) {
  return target.amx != Target::Amx::none && (type == bf16 || type == i8 || type == u8);
}

/// M changes with the batch and the sequence, so a CPU's blocks have few classes of rows. Most are
/// whole micro-tiles.
inline constexpr std::array row_classes{384, 256, 204, 128, 108, 72, 54, 36,
                                        28,  24,  18,  12,  8,   6,  4,  2};

/// The cheapest way to split K, where `blocks_for` gives the blocks for a batch of parts.
[[nodiscard]] Split<Blocks> split_product(const Target& target, DataType type, GemmShape shape,
                                          const std::function<Blocks(GemmShape)>& blocks_for,
                                          Precision precision = Precision::full);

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

// A GEMM in two launches, for `Gemm`.

/// Takes a, b and `parts`, of shape [parts, M, N]. Each part sums its share of the steps along K.
[[nodiscard]] Kernel gemm_parts(const GemmOptions& options, Blocks blocks, bool takes_dots = false);
/// Takes a GEMM's arguments, with `parts` before c.
[[nodiscard]] Kernel gemm_sum_of_parts(const Target& target, const GemmOptions& options);

}  // namespace tw::kernels
