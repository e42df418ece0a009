#pragma once

#include <optional>

#include "writer/emitter.hpp"

namespace tw::writer {

/// The bounds of a counted loop.
struct Range {
  Id from;
  Id to;
  Id by;
  std::optional<Id> sign{};  ///< 1 or -1. The user's counter is the loop's, times this.
};

/// The same iterations with a positive step, for a step that is known only at run time.
[[nodiscard]] Range make_ascending(const Emitter& emit, Range range);

/// Refuses the open body of a while loop if no iteration can be its last. `test` is the branch that
/// leaves it when `condition` fails.
void check_loop_can_end(const Emitter& emit, Id test, Id condition);

}  // namespace tw::writer
