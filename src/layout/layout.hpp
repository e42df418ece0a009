#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tilewright/data_type.hpp"

namespace tw::layout {

/// What counts through a digit.
enum class Level : std::uint8_t {
  vector,    ///< The elements of one machine vector.
  unrolled,  ///< Registers, named by a loop that is unrolled.
  loop,      ///< A loop that stays a loop.
  lane,      ///< The work-items of one subgroup.
  subgroup,  ///< The subgroups of one group.
};

/// In place of an axis: work-items that differ only in this digit hold the same elements.
inline constexpr int replicated = -1;

/// Counts from 0 to `extent`, and moves the coordinate on `axis` by `stride` with each step.
struct Digit {
  Level level;
  std::int64_t extent;
  int axis;
  std::int64_t stride;

  [[nodiscard]] bool counts_items() const {
    return level == Level::lane || level == Level::subgroup;
  }
  friend bool operator==(const Digit&, const Digit&) = default;
};

/// Exchanges the pieces of each line of an array: piece `p` of the line at `offset` is found at
/// `p ^ (offset / period % pieces)`. All count elements.
struct Swizzle {
  std::int64_t piece = 1;
  std::int64_t pieces = 1;
  std::int64_t period = 1;
  /// Hardware applies the pattern to addresses, and not to offsets in the array.
  bool is_of_addresses = true;

  /// The array must start at a multiple of this many elements.
  [[nodiscard]] std::int64_t span() const { return is_of_addresses ? pieces * period : 1; }
  [[nodiscard]] std::int64_t apply(std::int64_t offset) const {
    return offset ^ (offset / period % pieces * piece);
  }
  friend bool operator==(const Swizzle&, const Swizzle&) = default;
};

/// Who holds which element of a tile, and where: a mixed-radix number, outermost digit first.
///
/// The lane and subgroup digits spell a work-item's number in its group, and the others an offset
/// in that work-item's storage. With no such digit, the whole tile is in one array. The digits may
/// reach past the tile's shape; that is padding.
class Layout {
 public:
  Layout() = default;
  /// Digits of extent 1 are dropped, so that equal arrangements compare equal.
  explicit Layout(std::vector<Digit> digits, Swizzle swizzle = {});

  /// One array, with the last axis contiguous.
  [[nodiscard]] static Layout row_major(const Shape& shape);

  [[nodiscard]] const std::vector<Digit>& digits() const { return digits_; }
  [[nodiscard]] const Swizzle& swizzle() const { return swizzle_; }
  [[nodiscard]] bool is_swizzled() const { return swizzle_.pieces > 1; }
  /// What one step of a digit adds to the work-item's number, or to the storage offset.
  [[nodiscard]] std::int64_t weight(std::size_t position) const;
  [[nodiscard]] std::int64_t count(Level level) const;
  [[nodiscard]] std::int64_t item_count() const;
  [[nodiscard]] std::int64_t storage_size() const;
  /// The axis along which its vectors run, or `replicated` if it has none.
  [[nodiscard]] int vector_axis() const;
  /// One past the greatest coordinate that the digits reach on `axis`.
  [[nodiscard]] std::int64_t reach(int axis) const;

  /// The coordinates of the element that work-item `item` keeps at `offset`.
  [[nodiscard]] Shape element_at(std::int64_t item, std::int64_t offset, int rank) const;

  /// The same arrangement with each axis `a` renamed to `axes[a]`. Where that is `replicated`, the
  /// axis is gone: its work-items hold copies.
  [[nodiscard]] Layout map_axes(std::span<const int> axes) const;

  /// For a matrix: the same arrangement, swizzle included, with its two axes exchanged.
  [[nodiscard]] Layout transposed() const;
  /// The arrangement of a reduction's result.
  [[nodiscard]] Layout without_axis(int axis) const;

  /// The same arrangement for a tile of the shape `from` that is reshaped, if digits can say it.
  [[nodiscard]] std::optional<Layout> reshaped(const Shape& from, const Shape& to) const;

  /// The arrangement of the rectangle of `shape` at `start`, if all work-items hold equal parts of
  /// that.
  [[nodiscard]] std::optional<Layout> cropped(const Shape& start, const Shape& shape) const;

  /// Whether each work-item holds, in this layout, every element that it has in `wanted`. With a
  /// `start`, `wanted` arranges a rectangle that begins there.
  [[nodiscard]] bool provides(const Layout& wanted, const Shape& start = {}) const;

  friend bool operator==(const Layout&, const Layout&) = default;

 private:
  /// Whether work-items that are `weight` apart differ by the steps of `digit`, and by nothing
  /// else.
  [[nodiscard]] bool spreads_like(const Digit& digit, std::int64_t weight) const;

  std::vector<Digit> digits_;
  Swizzle swizzle_;
};

/// "<lane 8:1*4, vector 4:1*1>": each digit's level, extent, axis and stride.
[[nodiscard]] std::string to_string(const Layout& layout);

}  // namespace tw::layout
