#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "layout/layout.hpp"

namespace tw::layout {

/// How the lanes of each subgroup bring a tile from one layout in registers to another.
///
/// A work-item converts one block of its elements at a time. Positions count from the block's
/// first element. Neighbouring positions travel together, as one word.
struct ShufflePlan {
  /// Half of a lane's words change places with the other half of its partner's. This exchanges the
  /// meaning of one bit of the lane's number with that of one bit of the word's.
  struct Swap {
    std::int64_t lane_distance;
    std::size_t word_distance;
  };
  /// A bit of the work-item's own number that is a bit of the number of the lane it reads.
  struct LaneBit {
    std::int64_t own_weight;
    std::int64_t source_weight;
  };
  struct Read {
    std::size_t word;
    std::int64_t lane;  ///< The bits of `source_lane` add to it.
  };

  Layout blocks;  ///< Its digits step from block to block.
  std::size_t elements_per_word = 1;
  std::vector<Shape> sources;  ///< The positions that a work-item starts with.
  std::vector<Swap> swaps;     ///< These come first.
  std::vector<LaneBit> source_lane;
  std::vector<Read> reads;     ///< Where each word of the result lies after the swaps.
  bool reads_own_lane = true;  ///< The swaps have left every word in its place.
  std::vector<Shape> results;  ///< The positions that a work-item ends with.
};

/// There is no plan if elements must pass between subgroups, or if local memory would cost less.
[[nodiscard]] std::optional<ShufflePlan> plan_shuffles(const Shape& shape, const Layout& from,
                                                       const Layout& to, std::int64_t element_bytes,
                                                       std::int64_t subgroup_size);

/// The layout with vectors of up to `width` in which each subgroup holds the same elements as in
/// `layout`, if its vectors can grow.
[[nodiscard]] std::optional<Layout> widened(const Layout& layout, std::int64_t width);

}  // namespace tw::layout
