#pragma once

#include <span>

#include "writer/emitter.hpp"

namespace tw::writer {

/// A tile, and the axis along which a call works on it.
struct Lines {
  Lines(std::string_view call, const Operand& x, int given_axis)
      : emit{call, {x}},
        tile{emit.use(x)},
        axis{emit.axis(given_axis, rank_of(emit.shape(tile)))} {}

  [[nodiscard]] std::int64_t length() const { return emit.shape(tile)[axis]; }

  /// The positions `start`, `start + step`... of each line.
  [[nodiscard]] ir::Slice positions(std::int64_t start, std::int64_t step = 1) const {
    ir::Slice slice = dense_slice(Shape(emit.shape(tile).size(), 0));
    slice.start[axis] = start;
    slice.step[axis] = step;
    return slice;
  }

  [[nodiscard]] Id take(std::int64_t count, std::int64_t start, std::int64_t step = 1) const {
    Shape shape = emit.shape(tile);
    shape[axis] = count;
    return emit.slice(tile, positions(start, step), shape);
  }

  /// Each element's place in its line.
  [[nodiscard]] Id places() const { return emit.iota(emit.shape(tile), axis); }

  Emitter emit;
  Id tile;
  int axis;
};

/// Of tiles of one rank and type, whose other extents are equal.
[[nodiscard]] Id join_tiles(const Emitter& emit, std::span<const Id> parts, int axis);
/// `places` are of `index`.
[[nodiscard]] Id gather_in_lines(const Emitter& emit, Id tile, int axis, Id places);

}  // namespace tw::writer
