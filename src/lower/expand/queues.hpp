#pragma once

#include <functional>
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

  /// If the queue has a producer, this first waits until the buffer is free.
  virtual void start(const TileCopy& copy) = 0;
  /// Follows every copy, also one whose mask has kept it from starting.
  virtual void commit() {}
  virtual void wait(const QueueWait& wait) = 0;

  /// For an engine that can have a producer: emits `body` for that alone.
  virtual void produce(const std::function<void()>& /*body*/) { fail_to("have a producer"); }
  /// Tells the producer that this subgroup has done with a buffer.
  virtual void release(Id /*queue*/, Id /*buffer*/) { fail_to("have a producer"); }

  /// For an engine that stores: starts to copy the box at `corner`, which the subgroup has written.
  virtual void store(const TileCopy& /*copy*/, const Point& /*corner*/) { fail_to("store"); }
  /// Waits until the subgroup may write again all that it has stored, but for the latest boxes.
  virtual void wait_for_stores(int /*pending*/) { fail_to("store"); }

 private:
  [[noreturn]] static void fail_to(const std::string& what) {
    fail_internally("the engine cannot " + what);
  }
};

/// Expands the operations on queues. A queue's buffers are a ring, with a counter at each end.
class Queues {
 public:
  explicit Queues(Expansion& out) : out_{out} {}

  void copy(const Op& op);
  void wait(const Op& op);
  void release(const Op& op);
  /// That of a queue or a drain.
  CopyExpander& expander_of(Id variable);

 private:
  /// The buffers that have been taken, and not yet released.
  struct Held {
    TileStorage oldest;
    Id count;  ///< A variable.
  };
  const Held& held_of(Id queue);
  /// The queue's storage, at the buffer that the next copy fills.
  const TileStorage& tail_of(Id queue);
  /// Moves a ring's counter on, and gives whether it started over.
  Id advance(const TileStorage& end);

  Expansion& out_;
  std::map<const target::CopyEngine*, std::unique_ptr<CopyExpander>> expanders_;
  std::map<Id, TileStorage> tails_;
  std::map<Id, Held> held_;
};

/// Expands the write to a drain and the `copy` that follows it, box by box.
void expand_drain(Expansion& out, CopyExpander& engine, const Statement& write, const Op& copy);

}  // namespace tw::passes
