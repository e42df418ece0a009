#pragma once

#include <string>
#include <vector>

#include "lower/pipeline/cursor.hpp"
#include "lower/pipeline/streams.hpp"

namespace tw::passes {

/// The streams that feed the products of one region, and how far ahead of it they run.
struct Pipeline {
  const Region* site;
  Cursor cursor;
  std::vector<Stream> streams;
  std::vector<BackwardSlice> coordinates;  ///< For each stream.
  std::vector<Id> products;
  /// The operands that the region computes. Each has two buffers if products stay in flight.
  std::vector<Id> computed_operands{};
  int lead = 0;  ///< How many iterations ahead the copies start.
  /// The loop in which each product runs on beside the next, and so holds one stage longer.
  Id in_flight_loop = no_id;
  /// A subgroup stalls while it issues a long product. Issuing the next copies before that would
  /// leave the tensor cores idle, so they come after it.
  bool fetches_last = false;

  [[nodiscard]] int buffers_of(const Stream& stream) const {
    return lead + (in_flight_loop != no_id && stream.operand_write != no_id ? 2 : 1);
  }
};

struct PipelinePlan {
  std::vector<Pipeline> pipelines;
  /// For the report: how each operand's load runs, and why not in a faster way.
  std::vector<std::string> notes;
};

/// The pipelines share `local_bytes` of local memory.
[[nodiscard]] PipelinePlan plan_pipelines(const Function& function, std::int64_t local_bytes);

}  // namespace tw::passes
