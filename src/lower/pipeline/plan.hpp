#pragma once

#include <map>
#include <string>
#include <vector>

#include "lower/pipeline/cursor.hpp"
#include "lower/pipeline/streams.hpp"

namespace tw::passes {

/// The streams that feed one region, whose products hide their latency.
struct Pipeline {
  const Region* site;
  Cursor cursor;
  std::vector<Stream> streams;
  std::vector<BackwardSlice> coordinates;  ///< For each stream.

  /// Whether one work-item can start all its copies, so that the others need not follow the cursor.
  [[nodiscard]] bool needs_one_item() const;
};

/// The loads of one region that no engine copies. They run one iteration ahead, into registers.
struct RegisterPipeline {
  struct Load {
    Id id;
    Id product;  ///< The next iteration's load starts just before this.
    BackwardSlice operands;
  };
  Cursor cursor;
  std::vector<Load> loads;  ///< In the order of their products.
};

/// A product's operand that is a queued tile, and so needs no variable of its own.
struct QueuedOperand {
  Id load;
  bool is_transposed;
};

struct PipelinePlan {
  std::vector<Pipeline> pipelines;
  std::vector<RegisterPipeline> register_pipelines;
  std::map<Id, QueuedOperand> queued_operands;  ///< By the variable that each replaces.
  /// Operand variables for which a second buffer would save a barrier.
  std::vector<Id> double_buffered;
  /// For the report: how each load runs, and why not in a faster way.
  std::vector<Note> notes;
};

[[nodiscard]] PipelinePlan plan_pipelines(const Function& function, const Target& target);

}  // namespace tw::passes
