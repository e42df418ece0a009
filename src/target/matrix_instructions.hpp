#pragma once

#include <span>
#include <string_view>

#include "support/types.hpp"
#include "tilewright/target.hpp"

namespace tw::target {

/// One tensor-core instruction: `rows` x `depth` times `depth` x `columns`, added to sums.
///
/// In all of them a subgroup holds 16 rows of the sums, as layout::fragments says, and the depth is
/// 32 bytes. An lhs in registers is held likewise; in local memory an operand is layout::swizzled.
struct MatrixInstruction {
  enum class Family : std::uint8_t {
    mma_sync,  ///< One subgroup, on operands in registers.
    wgmma,     ///< Four subgroups, asynchronously, with the rhs or both in local memory.
  };

  Family family;
  DataType operand;  ///< With f32, the lowest 13 bits of each are ignored: TF32.
  int rows;
  int max_columns;  ///< Any multiple of 16 up to this, or just this if it is less.
  int depth;
  int items;               ///< The work-items that perform it together.
  bool reads_transposed;   ///< An operand in local memory need not be contiguous along the depth.
  std::string_view types;  ///< As PTX spells them.

  /// Whether it can subtract the product from the accumulator.
  [[nodiscard]] bool negates() const { return family == Family::wgmma && is_float(operand); }
};

/// TMA's limits on the boxes that it copies.
inline constexpr int most_box_axes = 5;
inline constexpr std::int64_t longest_box = 256;

/// The fastest first.
[[nodiscard]] std::span<const MatrixInstruction> matrix_instructions();

[[nodiscard]] std::string_view name_of(MatrixInstruction::Family family);
[[nodiscard]] bool has(const Target& target, MatrixInstruction::Family family);

/// Whether a vector of f32 of this shape is rounded to f16 or bf16 two components at a time.
[[nodiscard]] bool rounds_in_pairs(const Target& target, const Shape& shape, Rounding rounding);

}  // namespace tw::target
