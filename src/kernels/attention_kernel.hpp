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

  [[nodiscard]] int padded(int size) const {
    return static_cast<int>(count_blocks(size, head_multiple)) * head_multiple;
  }

  /// How many heads a block of so many rows holds.
  [[nodiscard]] int packed_heads(int rows) const {
    return static_cast<int>(largest_divisor(packable_heads, rows));
  }

  friend auto operator<=>(const AttentionForm&, const AttentionForm&) = default;
};

void check_attention_options(const AttentionOptions& options, SourceLocation location);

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
