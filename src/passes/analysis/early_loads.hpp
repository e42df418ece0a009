#pragma once

#include <optional>
#include <set>

#include "passes/rewriter.hpp"

/// What passes need to start a product's loads before the iteration that uses them.
namespace tw::passes {

/// The load that a tile is a view or a conversion of.
struct LoadBehind {
  Id load;
  /// The load's own, as if it gave the tile's elements in their order. Its shape is the tile's,
  /// with any axis that a reshape has merged split again.
  Access access;
  /// The tile's axis that runs along the memory's innermost one, and along no other; or -1.
  int inner_axis;
  bool is_converted;
};

[[nodiscard]] std::optional<LoadBehind> load_behind(const Function& function, Id tile);

/// How to compute a load's operands for another iteration of its loop.
class Recipe {
 public:
  /// Absent unless they depend on nothing in the loop but its counter.
  [[nodiscard]] static std::optional<Recipe> find(const Function& function, Id loop, Id load);

  /// Adds what the operands need, and gives the load, which is not yet added.
  [[nodiscard]] Op replay(Rewriter& out, Id counter) const;

 private:
  Recipe(Id loop, Id load) : loop_{loop}, load_{load} {}

  Id loop_;
  Id load_;
  std::set<Id> steps_;
};

/// Whether `counter` is a value that the source's `loop` will reach.
Id is_reached(Rewriter& out, Id loop, Id counter);

}  // namespace tw::passes
