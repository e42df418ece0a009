#pragma once

#include <cstdint>

#include "layout/layout.hpp"

/// The layouts that NVIDIA's matrix instructions demand.
namespace tw::layout {

/// How a group shares out a product's result.
struct Partition {
  std::int64_t instruction_rows;  ///< 16 for each subgroup that takes part in one instruction.
  std::int64_t row_parts;
  std::int64_t column_parts;
};

/// Sums in registers. A subgroup holds blocks of 16 x 8: lane `l` has rows `l / 4` and `l / 4 + 8`
/// of columns `l % 4 * 2` and the next. An lhs of 16-bit elements is held in just the same way.
[[nodiscard]] Layout fragments(const Shape& shape, Partition partition);

/// An operand in local memory: bands of up to 128 bytes along `inner_axis`, each stored line by
/// line, with the 16-byte pieces of a line exchanged so that eight lines meet no bank twice.
/// The extent along `inner_axis` must be a multiple of 32 bytes.
[[nodiscard]] Layout swizzled(const Shape& shape, int inner_axis, std::int64_t element_bytes);

}  // namespace tw::layout
