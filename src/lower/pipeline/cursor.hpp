#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "lower/pipeline/backward_slice.hpp"

namespace tw::passes {

/// Walks through the iterations of a nest of loops that reach some region, ahead of the loops
/// themselves. It skips those in which a branch or an empty loop passes the region by.
class Cursor {
 public:
  /// The operation that keeps the way through the loops from being known in advance, and how.
  struct Obstacle {
    Id culprit;
    std::string_view reason;
  };

  /// For the region whose last product is `site`, and the loops around it up to `root`.
  [[nodiscard]] static std::variant<Cursor, Obstacle> find(const Function& function,
                                                           const Nesting& nesting,
                                                           const Writes& writes, Id root, Id site);

  [[nodiscard]] Id root() const { return levels_.front().id; }

  /// Declares its variables, and moves to the first iteration.
  void start(Rewriter& out);
  /// Whether it stands at an iteration, and not past the last.
  Id is_valid(Rewriter& out) const { return enters(out, 0); }
  /// Moves on from a valid iteration.
  void advance(Rewriter& out) const;

  /// An iteration, which is past the last unless `is_valid`.
  struct Position {
    Counters counters;
    Id is_valid;
  };
  /// For a user that runs only one iteration ahead, in place of `start` and `advance`: the first
  /// iteration, and from within the loops the one after theirs.
  Position first(Rewriter& out);
  Position after_own(Rewriter& out) const;

  using Visit = std::function<void(const Counters&)>;
  /// For a user that runs beside the loops: adds loops of its own, with the same iterations.
  void for_each(Rewriter& out, const Visit& visit) const { descend(out, 0, {}, visit); }

  [[nodiscard]] Counters counters(Rewriter& out) const;
  /// Those of the loops themselves, from within them.
  [[nodiscard]] Counters own_counters(const Rewriter& out) const;
  /// Whether it finds its way with scalars alone.
  [[nodiscard]] bool is_scalar() const;

 private:
  /// A `break_loop` that stands directly in one side of a branch of its loop's body.
  struct Exit {
    BackwardSlice condition;
    bool is_else;
  };

  /// A loop, or one side of a branch.
  struct Level {
    Id id;
    BackwardSlice operands;
    bool is_else;
    Id counter = no_id;  ///< A loop's variable.
    std::vector<Exit> exits{};
  };

  std::optional<Obstacle> find_exits(const Function& function, const Nesting& nesting,
                                     const Writes& writes, Id site);
  /// One loop with no exit needs no variable, and a driver then compiles it better.
  [[nodiscard]] bool is_one_loop() const { return levels_.size() == 1 && levels_[0].exits.empty(); }
  Position in_one_loop(Rewriter& out, Id counter) const;
  [[nodiscard]] Id operand(Rewriter& out, std::size_t level, int position) const;
  Id enters(Rewriter& out, std::size_t level) const;
  /// Steps the innermost loop among the first `depth` levels.
  void step(Rewriter& out, std::size_t depth) const;
  void restart(Rewriter& out, std::size_t first) const;
  void seek(Rewriter& out) const;
  void leave_or_step(Rewriter& out, std::size_t level) const;
  void descend(Rewriter& out, std::size_t level, Counters counters, const Visit& visit) const;

  std::vector<Level> levels_;  ///< Outermost first.
};

}  // namespace tw::passes
