#pragma once

#include <map>
#include <set>

#include "lower/expand/tile_storage.hpp"

namespace tw::passes {

/// A statement is emitted in several versions, among which tests at run time choose. This is what
/// one of them may assume, and how it walks its tiles.
struct Version {
  bool is_interior = false;  ///< The tiles that it moves lie inside their tensors.
  bool guards_rows = false;  ///< That promise leaves out the axis of their rows.
  /// The accesses whose pixels have no gaps between them, and the width of their vectors.
  std::set<ir::Id> packed_accesses{};
  std::int64_t packed_width = 0;
  /// A work-item's own copies of loads that cross a border, by load.
  std::map<ir::Id, TileStorage> halos{};
  /// How many rows of a tensor its loop goes along, or 0 if it takes them all at once.
  std::int64_t rows_at_once = 1;

  [[nodiscard]] Version with_rows_at_once(std::int64_t rows) const {
    Version other = *this;
    other.rows_at_once = rows;
    return other;
  }

  /// Assumes nothing.
  [[nodiscard]] static const Version& guarded() {
    static const Version version;
    return version;
  }
  [[nodiscard]] static const Version& interior() {
    static const Version version{.is_interior = true};
    return version;
  }
};

}  // namespace tw::passes
