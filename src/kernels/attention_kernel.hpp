#pragma once

#include "kernels/recipes.hpp"
#include "tilewright/kernels/attention.hpp"

namespace tw::kernels {

/// What an attention kernel is written for, beside its options and its blocks.
struct AttentionForm {
  DataType type;
  int head_size;
  int value_size;
  /// Tiles cover a head in multiples of this, as matrix instructions need.
  int head_multiple = 1;
  /// The query heads that share a head of keys, if a block may hold several. Few queries then fill
  /// a block, and the keys are read once for all.
  int packable_heads = 1;

  /// How many heads a block of so many rows holds.
  [[nodiscard]] int packed_heads(int rows) const {
    return static_cast<int>(largest_divisor(packable_heads, rows));
  }

  friend auto operator<=>(const AttentionForm&, const AttentionForm&) = default;
};

/// A form, and the blocks that suit some shapes if local memory has room for them.
struct AttentionPlan {
  AttentionForm form;
  Blocks blocks;
};

void check_attention_options(const AttentionOptions& options, SourceLocation location);
[[nodiscard]] AttentionPlan plan_attention(const Target& target, const TensorInfo& queries,
                                           const Shape& values, SourceLocation location);
/// Halves the blocks until their kernel fits. If none does, compiling it will say why.
[[nodiscard]] Blocks shrink_to_fit(const Target& target, const AttentionPlan& plan,
                                   const std::function<Kernel(Blocks)>& write);

[[nodiscard]] Kernel write_attention(const AttentionForm& form, const AttentionOptions& options,
                                     Blocks blocks);

// Attention in two stages, for the launcher.

/// Each part attends to its share of the keys. In place of out it takes two f32 tensors whose
/// first axis counts the parts: the weighted values, and for each query the top score and the sum
/// of the weights. It takes no log-sum-exp.
[[nodiscard]] Kernel write_attention_parts(const AttentionForm& form,
                                           const AttentionOptions& options, Blocks blocks);
/// Takes the three inputs, those two tensors, out, and the log-sum-exp if the options have it.
[[nodiscard]] Kernel write_attention_join(const AttentionForm& form,
                                          const AttentionOptions& options);

}  // namespace tw::kernels
