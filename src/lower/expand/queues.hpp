#pragma once

#include <map>
#include <tuple>

#include "lower/expand/expansion.hpp"

namespace tw::passes {

/// Expands `fetch` and `await`. A variable's buffers are a ring, with a counter at each end.
class Queues {
 public:
  explicit Queues(Expansion& out) : out_{out} {}

  void fetch(const Op& op);
  void await(const Op& op);

 private:
  struct Ring {
    /// The variable's storage, but at the buffer that the next fetch fills.
    TileStorage tail;
    /// With TMA: one mbarrier for each buffer, and the parity of the head's current phase.
    Id signals = no_id;
    Id parity = no_id;
  };

  Ring& ring_of(Id variable);
  /// Moves a ring's counter on, and gives whether it started over.
  Id advance(const TileStorage& end);
  void copy_by_pieces(const Op& fetch, const Ring& ring);
  void copy_by_boxes(const Op& fetch, const Ring& ring);
  Id tensor_map(Id tensor, const Shape& box, int swizzle_bytes);
  /// Of the tile's element at `point`, in the tensor.
  std::vector<Id> coordinates_of(const Op& fetch, const Point& point);

  Expansion& out_;
  std::map<Id, Ring> rings_;
  std::map<std::pair<Id, Shape>, Id> maps_;
};

}  // namespace tw::passes
