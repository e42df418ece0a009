#pragma once

#include "layout/layout.hpp"
#include "lower/expand/affine.hpp"

namespace tw::passes {

/// The buffer and layout that back a tile, or a work-item's part of it.
struct TileStorage {
  ir::Id array;
  layout::Layout layout;
  /// If the array has room for the tile several times: the variable that says which is current.
  ir::Id buffer = ir::no_id;
  int buffers = 1;
  /// Matrix instructions name its elements one by one, so everything else does too.
  bool is_scalar = false;
  std::int64_t start = 0;  ///< Where the first buffer starts in the array.

  ir::Id offset_of(ir::Builder& builder, const Point& point) const {
    return offsets(builder, {point}).front().emit(builder);
  }
  /// A vector, or a scalar if all components are one element.
  ir::Id load(ir::Builder& builder, const Points& points) const;
  /// The same. If the elements lie within one whole vector, in any order, it shuffles that.
  ir::Id load_shuffled(ir::Builder& builder, const Points& points) const;
  /// The same from registers, at offsets that are constants. It reads only whole vectors of the
  /// layout, since Mesa keeps an array in memory if it is accessed in two widths.
  ir::Id pick(ir::Builder& builder, const Points& points) const;
  void store(ir::Builder& builder, const Points& points, ir::Id value) const;

 private:
  [[nodiscard]] std::vector<Affine> offsets(ir::Builder& builder, const Points& points) const;
};

}  // namespace tw::passes
