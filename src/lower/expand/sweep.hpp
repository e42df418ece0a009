#pragma once

#include <vector>

#include "lower/expand/combiner.hpp"

namespace tw::passes {

/// Combines the blocks of each line, which a layout spreads over registers, lanes and subgroups.
///
/// The layout's digits along the axis form a hierarchy. The up-sweep climbs it from the smallest
/// stride, and at each level joins neighbouring blocks into larger ones: in registers, by shuffles,
/// or through local memory. For a scan, the down-sweep then hands each block all that precedes it.
class Sweep {
 public:
  /// `blocks` lays out the smallest blocks, which the caller combines. It has no digit within them.
  Sweep(Expansion& out, const LineCombiner& combiner, const Shape& shape,
        const layout::Layout& blocks);

  /// Whether each of the smallest blocks is a whole line.
  [[nodiscard]] bool is_trivial() const { return levels_.size() == 1; }
  /// One value for each of the smallest blocks, at its first element. The caller stores the
  /// block's total here before it sweeps.
  [[nodiscard]] const TileStorage& blocks() const { return levels_.front().values; }

  /// Gives the totals of the lines. All work-items that share a line hold the same bits.
  const TileStorage& reduce();
  /// Replaces each value in `blocks()` by the combination of those before it in its line.
  void scan();

 private:
  struct Level {
    TileStorage values;
    /// The digit whose steps make one block of the next level, by its position.
    std::size_t position = 0;

    [[nodiscard]] const layout::Digit& digit() const { return values.layout.digits()[position]; }
  };

  void add_level(const layout::Layout& layout);
  void sweep_up(bool keeps_prefixes);
  void join_registers(const Level& level, const TileStorage& totals, bool keeps_prefixes);
  void join_by_shuffles(const Level& level, const TileStorage& totals, bool keeps_prefixes);
  void join_through_memory(const Level& level, const TileStorage& totals, bool keeps_prefixes);
  void hand_down(const Level& level, const TileStorage& prefixes);

  [[nodiscard]] Point moved(Point point, const Affine& distance) const;
  /// Whether a block that starts at `point` is more than padding.
  Id exists(const Point& point);

  Expansion& out_;
  const LineCombiner& combiner_;
  int axis_;
  const Shape& shape_;
  std::vector<Level> levels_;
};

/// `layout` without the digits of `dropped`. Work-items that differed only in those hold copies.
[[nodiscard]] layout::Layout drop_digits(const layout::Layout& layout,
                                         const layout::Layout& dropped);

/// The digits that step through the neighbouring elements that one work-item holds on `axis`. As a
/// loop nest they visit those elements in order.
[[nodiscard]] layout::Layout own_run(const layout::Layout& layout, int axis);

/// All the digits that step through a work-item's own elements on `axis`.
[[nodiscard]] layout::Layout own_elements(const layout::Layout& layout, int axis);

/// Emits `body` for the first element of each block of a work-item, where `blocks` has no digit
/// within them.
void for_each_block(Expansion& out, const layout::Layout& blocks, int rank,
                    const std::function<void(const Point&)>& body);

/// Emits `body` for each vector of the block at `start` that is not padding, with its offset in the
/// block along `axis`. The digits of `block` step through it.
void for_each_in_block(Expansion& out, const layout::Layout& block, const Point& start, int axis,
                       const Shape& shape,
                       const std::function<void(const Point&, const Affine&)>& body);

}  // namespace tw::passes
