#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "analysis/index_ranges.hpp"
#include "analysis/writes.hpp"
#include "lower/pipeline/operand_loads.hpp"
#include "target/copy_engine.hpp"

namespace tw::passes {

/// A load that runs ahead of its iteration, as asynchronous copies into a queue in local memory.
struct Stream {
  Id load;
  /// The load's own, but with its tile's axes in the queue's order and none of extent 1.
  Access access;
  /// For each axis of that tile, its axis in the load's.
  std::vector<int> order;
  /// Of a queued tile: its lines, and the elements of each, which are contiguous in the tensor.
  Shape shape;
  const target::CopyEngine* engine = nullptr;
  /// Its rows probably start on 16 bytes. Each iteration checks that, and loads again if not.
  bool may_be_misaligned = false;
  /// For the report: a faster engine that cannot copy it, and why.
  const target::CopyEngine* passed_over = nullptr;
  std::string_view obstacle{};
};

/// Decides which loads can be streams, whatever the loops around them.
class StreamPlanner {
 public:
  /// Either a stream, or why there can be none.
  using Outcome = std::variant<Stream, std::string_view>;

  StreamPlanner(const Function& function, const Writes& writes, const Target& target);

  [[nodiscard]] bool has_engines() const { return !engines_.empty(); }

  /// `order` has the axes of the load's tile, in the order that the queue's lines should have.
  /// Boxes pay only beside an asynchronous product.
  [[nodiscard]] Outcome plan(Id id, std::vector<int> order, bool wants_boxes);
  /// Why `engine` cannot make a store in such boxes, or nothing.
  [[nodiscard]] std::string_view find_store_obstacle(Id id, const Shape& box,
                                                     const target::CopyEngine& engine);

 private:
  [[nodiscard]] std::string_view find_obstacle(const Stream& stream);
  [[nodiscard]] bool is_plausible_multiple(Id coordinate, std::int64_t factor, int depth);
  [[nodiscard]] std::string_view find_box_obstacle(const Stream& stream,
                                                   const target::CopyEngine& engine) const;

  const Function& function_;
  const Writes& writes_;
  IndexRanges ranges_;
  std::vector<const target::CopyEngine*> engines_;
};

/// How many elements of a tensor one aligned piece has.
[[nodiscard]] int piece_elements(const Function& function, const Op& load);

[[nodiscard]] bool can_swizzle(std::int64_t lines, std::int64_t line_bytes);
/// Whether its queue is swizzled, as matrix instructions and boxes need.
[[nodiscard]] bool is_swizzled(const Function& function, const Stream& stream);

}  // namespace tw::passes
