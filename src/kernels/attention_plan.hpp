#pragma once

#include "kernels/attention_kernel.hpp"

namespace tw::kernels {

/// A form, and the blocks that suit some shapes if local memory has room for them.
struct AttentionPlan {
  AttentionForm form;
  Blocks blocks;
  std::int64_t parts = 1;  ///< So many groups share the keys of each query.
};

/// It checks the shapes.
[[nodiscard]] AttentionPlan plan_attention(const Target& target, const TensorInfo& queries,
                                           const Shape& values, const AttentionOptions& options,
                                           bool may_split, SourceLocation location);
/// Halves the blocks until their kernel fits. If none does, compiling it will say why.
[[nodiscard]] Blocks shrink_to_fit(const Target& target, const AttentionPlan& plan,
                                   const std::function<Kernel(Blocks)>& write);

}  // namespace tw::kernels
