#pragma once

#include "tilewright/kernels/blocks.hpp"

namespace tw::kernels {
#pragma GCC visibility push(default)

/// The choices that `attention` offers.
struct AttentionOptions {
  /// No query sees a later key. There must be as many keys as queries.
  bool causal = false;
};

/// Takes queries, keys, values and out, all floats of shape [batch, heads, sequence, head size]:
/// out = softmax(queries x transpose(keys) / sqrt(head size)) x values. No score reaches memory.
/// A key whose score is minus infinity has no weight, and a query with no other keys gives zeros.
[[nodiscard]] Recipe attention(const Target& target, DataType type, int head_size,
                               const AttentionOptions& options = {},
                               SourceLocation location = SourceLocation::current());

#pragma GCC visibility pop
}  // namespace tw::kernels
