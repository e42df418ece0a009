#pragma once

#include "layout/layout.hpp"
#include "lower/expand/affine.hpp"

namespace tw::passes {

/// The array in which a tile, or a work-item's part of it, is kept.
struct Home {
  ir::Id array;
  layout::Layout layout;
  /// If the array has room for the tile several times: the variable that says which is current.
  ir::Id buffer = ir::no_id;
  int buffers = 1;
  /// Matrix instructions name its elements one by one, so everything else does too.
  bool is_scalar = false;

  ir::Id offset_of(ir::Builder& builder, const Point& point) const {
    return offsets(builder, {point}).front().emit(builder);
  }
  /// A vector, or a scalar if all lanes are one element.
  ir::Id load(ir::Builder& builder, const Lanes& lanes) const;
  void store(ir::Builder& builder, const Lanes& lanes, ir::Id value) const;

 private:
  [[nodiscard]] std::vector<Affine> offsets(ir::Builder& builder, const Lanes& lanes) const;
};

}  // namespace tw::passes
