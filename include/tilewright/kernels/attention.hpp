#pragma once

#include "tilewright/kernels/blocks.hpp"

namespace tw::kernels {
#pragma GCC visibility push(default)

/// Takes queries, keys, values and out, all floats of shape [batch, heads, sequence, head size]:
/// out = softmax(queries x transpose(keys) / sqrt(head size)) x values. No score reaches memory.
/// If `causal`, no query sees a later key, and there must be as many keys as queries.
[[nodiscard]] Recipe attention(const Target& target, DataType type, int head_size,
                               bool causal = false,
                               SourceLocation location = SourceLocation::current());

#pragma GCC visibility pop
}  // namespace tw::kernels
