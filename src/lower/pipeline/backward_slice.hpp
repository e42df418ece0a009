#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "analysis/nesting.hpp"
#include "analysis/writes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {

/// A value for the counter of each of some loops of the source.
using Counters = std::map<Id, Id>;

/// The operations in a loop that compute some values, which can run again for another iteration.
class BackwardSlice {
 public:
  /// Absent unless the values follow from loop counters, from tensors that the kernel never writes,
  /// and from what `loop` leaves unchanged.
  [[nodiscard]] static std::optional<BackwardSlice> find(const Function& function,
                                                         const Nesting& nesting,
                                                         const Writes& writes, Id loop,
                                                         std::vector<Id> values);

  /// Whether the values are the same in every iteration.
  [[nodiscard]] bool is_invariant() const { return !needs_counters_; }
  /// Whether it computes no tile on the way.
  [[nodiscard]] bool is_scalar() const { return !has_tiles_; }

  /// Adds the operations to `out`, which is rewriting the function, and gives the values.
  /// The iteration need not be one that runs: loads are checked against their tensors' bounds.
  [[nodiscard]] std::vector<Id> replay(Rewriter& out, Counters counters = {}) const;

 private:
  BackwardSlice(Id loop, std::vector<Id> values) : loop_{loop}, values_{std::move(values)} {}

  Id loop_;
  std::vector<Id> values_;
  std::set<Id> steps_;
  bool needs_counters_ = false;
  bool has_tiles_ = false;
};

/// Whether `counter` has yet to pass `end`, in the direction of `loop`.
Id is_before_end(Builder& out, const Op& loop, Id counter, Id end);

}  // namespace tw::passes
