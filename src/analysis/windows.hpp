#pragma once

#include <optional>
#include <vector>

#include "ir/function.hpp"

/// Gathers that take a tile at regular steps, as the overlapping windows of a convolution do.
namespace tw::ir {

/// An index that grows by a constant along each axis of its tile.
struct Ramp {
  std::int64_t start = 0;
  Shape steps;
};

/// A gather's indices, if all are ramps that never fall and never leave its operand.
[[nodiscard]] std::optional<std::vector<Ramp>> find_ramps(const Function& function,
                                                          const Op& gather);

/// Such a gather, seen as a matrix with a window in each row.
struct Windows {
  Id gather;
  Shape places;  ///< The gather's axes that count the rows.
  Shape window;  ///< The others.
  Ramp offsets;  ///< Where its elements lie in the gather's operand, if that is row-major.

  /// How many elements at a time follow each other there, along a row of the matrix.
  [[nodiscard]] std::int64_t run() const;
};

[[nodiscard]] std::optional<Windows> find_windows(const Function& function, Id matrix);

}  // namespace tw::ir
