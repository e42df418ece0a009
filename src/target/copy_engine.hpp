#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "tilewright/target.hpp"

namespace tw::passes {
class CopyExpander;
class Expansion;
}  // namespace tw::passes

namespace tw::target {

/// Hardware that copies aligned rows of a tensor to local memory while the group computes, and
/// perhaps back.
struct CopyEngine {
  enum class Unit : std::uint8_t {
    /// Each work-item copies pieces of rows, and can wait only for its own, in the order in which
    /// it started them. A barrier then shows them to the group.
    piece,
    /// One work-item copies whole rectangles, and any work-item can wait for them.
    box,
  };

  std::string_view name;
  bool (*is_available)(const Target& target);
  Unit unit;
  bool stores = false;  ///< It can also copy to a tensor, from coordinates that are not negative.
  /// The limits of a box. Its coordinates have 32 bits.
  int max_rank = 0;
  std::int64_t max_extent = 0;
  /// The local memory in which it tracks the copies to one buffer.
  std::int64_t state_bytes = 0;
  /// If a producer can start its copies: the work-items that this adds to a group of `items`, each
  /// of which needs so many `registers`. Gives 0 if they would not get those.
  int (*count_producer_items)(const Target& target, std::int64_t items,
                              std::int64_t registers) = nullptr;
  std::unique_ptr<passes::CopyExpander> (*make_expander)(passes::Expansion& out);
};

}  // namespace tw::target
