#pragma once

#include <optional>
#include <vector>

#include "writer/combiner.hpp"
#include "writer/emitter.hpp"

namespace tw::writer {

struct TracedCombiner {
  ir::SharedCombinerRegion region;
  /// The kernel's scalars that the region takes as arguments.
  std::vector<Id> captures;
};

/// Calls a user's combiner for the elements of `tile`, and gives what it wrote as a region. There
/// is none if it does more than compute with its operands and with scalars: if it looks them up in
/// a table, for example, or has loops, variables or tiles of its own.
[[nodiscard]] std::optional<TracedCombiner> trace_combiner(const Emitter& emit,
                                                           const Combiner& combiner, Id tile,
                                                           Law law = Law::associative);

}  // namespace tw::writer
