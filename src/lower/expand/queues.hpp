#pragma once

#include <map>
#include <memory>
#include <vector>

#include "lower/expand/expansion.hpp"
#include "target/copy_engine.hpp"

namespace tw::passes {

/// A `copy` of the source, at the buffer that it fills or drains.
struct TileCopy {
  Expansion& out;
  const Op& op;
  const Shape& shape;
  Id tensor;
  const TileStorage& local;
  Id buffer;  ///< That buffer's number.

  /// Of the tile's element at `point`, in the tensor.
  [[nodiscard]] std::vector<Id> coordinates_of(const Point& point) const;
};

/// A `wait_copy` of the source, at the buffer that it takes.
struct QueueWait {
  Id queue;
  Id buffer;  ///< That buffer's number.
  Id wraps;   ///< Whether it is the first of a new round through the buffers.
  int pending;
};

/// Emits the instructions of one copy engine.
class CopyExpander {
 public:
  CopyExpander() = default;
  CopyExpander(const CopyExpander&) = delete;
  CopyExpander& operator=(const CopyExpander&) = delete;
  virtual ~CopyExpander() = default;

  virtual void start(const TileCopy& copy) = 0;
  /// Follows every copy, also one whose mask has kept it from starting.
  virtual void commit() {}
  virtual void wait(const QueueWait& wait) = 0;
  /// For an engine that stores. Its local memory is free again when this has run.
  virtual void store(const TileCopy& /*copy*/) { fail_internally("the engine cannot store"); }
};

/// Expands `copy` and `wait_copy`. A queue's buffers are a ring, with a counter at each end.
class Queues {
 public:
  explicit Queues(Expansion& out) : out_{out} {}

  void copy(const Op& op);
  void wait(const Op& op);

 private:
  CopyExpander& expander_of(Id variable);
  /// The queue's storage, at the buffer that the next copy fills.
  const TileStorage& tail_of(Id queue);
  /// Moves a ring's counter on, and gives whether it started over.
  Id advance(const TileStorage& end);

  Expansion& out_;
  std::map<const target::CopyEngine*, std::unique_ptr<CopyExpander>> expanders_;
  std::map<Id, TileStorage> tails_;
};

}  // namespace tw::passes
