#pragma once

#include <string_view>
#include <variant>

#include "analysis/index_ranges.hpp"
#include "analysis/writes.hpp"
#include "lower/pipeline/operand_loads.hpp"

namespace tw::passes {

/// A load that runs ahead of its iteration, as asynchronous copies into a queue in local memory.
struct Stream {
  Id load;
  /// The load's own, for a rectangle whose elements are in the order of a queued tile's.
  Access access;
  Shape shape;     ///< Of a queued tile, which has two axes.
  int inner_axis;  ///< Its axis that is contiguous in the tensor, and in the queue.
  /// The write of the product's operand that a queued tile is, or `no_id` if it needs converting.
  Id operand_write = no_id;
  Queue queue = Queue::cp_async;
  /// Its rows probably start on 16 bytes. Each iteration checks that, and loads again if not.
  bool may_be_misaligned = false;
};

/// Decides which loads can be streams, whatever the loops around them.
class StreamPlanner {
 public:
  StreamPlanner(const Function& function, const Writes& writes)
      : function_{function}, writes_{writes}, ranges_{function} {}

  /// For a load behind the operand that `write` stages for `product`. Or why it cannot be one.
  [[nodiscard]] std::variant<Stream, std::string_view> plan(const OperandLoad& behind, Id write,
                                                            const Op& product, int position);

 private:
  [[nodiscard]] std::string_view find_obstacle(const Stream& stream);
  [[nodiscard]] bool is_plausible_multiple(Id coordinate, std::int64_t factor, int depth);
  [[nodiscard]] bool is_constant_along(Id tile, int axis, int depth) const;
  [[nodiscard]] bool suits_tma(const Stream& stream) const;

  const Function& function_;
  const Writes& writes_;
  IndexRanges ranges_;
};

/// How many elements of a tensor one aligned piece has.
[[nodiscard]] int piece_elements(const Function& function, const Op& load);

}  // namespace tw::passes
