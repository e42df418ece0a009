#pragma once

#include <cstdint>

#include "layout/layout.hpp"

/// The layouts that lowering chooses from.
namespace tw::layout {

/// The work-items that share a tile.
struct Group {
  std::int64_t items;
  std::int64_t subgroup_size;
};

/// Of a vector. It is narrower than `least` only where the tile's extent demands that.
struct Widths {
  int least;
  int most;
};

/// For element-wise work: vectors along `inner_axis`, neighbouring vectors
/// in neighbouring work-items. The vector's width divides the extent, so no vector is partly
/// padding.
[[nodiscard]] Layout blocked(const Shape& shape, int inner_axis, Widths widths, Group group);

/// The same without vectors: each subgroup keeps its elements, and neighbouring lanes take
/// neighbouring ones.
[[nodiscard]] Layout striped(const Layout& blocked);

/// How a matrix product is computed with vector multiply-adds, and how its operands are stored.
struct ProductLayouts {
  Layout result;
  Layout lhs;
  Layout rhs;
};

struct ProductShape {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t k;
  /// If not 0, the rows of the lhs lie at even distances only within runs of so many.
  std::int64_t run_of_rows = 0;
};

/// For one work-item: loops over micro-tiles that fill `registers` vectors of `width`.
[[nodiscard]] ProductLayouts serial_product(ProductShape shape, int width, int registers);

/// For one work-item with a matrix unit, which holds `blocks` by `blocks` squares of this `side`.
[[nodiscard]] ProductLayouts serial_matrix_product(ProductShape shape, std::int64_t side,
                                                   std::int64_t blocks);
/// How many rows one of those has.
[[nodiscard]] std::int64_t count_rows_in_block(ProductShape shape, std::int64_t side,
                                               std::int64_t blocks);

/// For several: each keeps one near-square part of the result in its registers.
[[nodiscard]] ProductLayouts distributed_product(ProductShape shape, int width, Group group);

/// An operand of which each work-item holds what its part of `result` needs: all of its `k`
/// positions along `k_axis`. Vectors run along `inner_axis`.
[[nodiscard]] Layout operand_in_registers(const Layout& result, int k_axis, std::int64_t k,
                                          int inner_axis);

/// A matrix is split into this many parts down and across, for as many sets of subgroups.
struct Parts {
  std::int64_t rows;
  std::int64_t columns;
};

/// Covers a matrix with blocks of the shape `block`, each of which one set of subgroups holds as
/// `layout` says. That is how matrix instructions hold whole tiles. An operand is not split
/// along its `k_axis`: there, the parts hold copies.
[[nodiscard]] Layout tiled(const Layout& layout, const Shape& block, const Shape& shape,
                           Parts parts, int k_axis = -1);

/// A matrix in local memory: panels of up to 128 bytes along `inner_axis`, each stored line by
/// line, with the 16-byte pieces of a line exchanged so that eight lines meet no bank twice.
/// The extent along `inner_axis` must be a multiple of 32 bytes.
[[nodiscard]] Layout swizzled(const Shape& shape, int inner_axis, std::int64_t element_bytes);

}  // namespace tw::layout
