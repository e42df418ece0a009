#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tilewright/kernels/blocks.hpp"

namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// Where a block of attention's scores lies. All positions are `index`, and broadcast to the block.
struct ScoreBlock {
  KernelWriter& w;  ///< The kernel's writer.
  Value batch;      ///< The batch that it belongs to.
  Value head;       ///< Of the queries.
  Value query;      ///< The row of `queries`.
  /// Where that query stands among the keys: the last query stands at the last key.
  Value position;
  Value key;  ///< Each score's key.
  /// Those of `AttentionOptions::tensors`. Load them with no shape: `w.load(t, {batch, key})`.
  std::vector<TensorOperand> tensors;
};

/// Scores are scaled, capped, changed by `score_function` and then masked. The kernel's arguments
/// are queries, keys, values and out, and then those that these members add, in their order.
struct AttentionOptions {
  /// No query sees a key after its own position.
  bool causal = false;
  ///@{
  /// A sliding window: a query sees at most so many keys before its position, and after it.
  std::optional<int> window_left{};
  std::optional<int> window_right{};
  ///@}
  std::optional<float> scale{};     ///< By default 1 / sqrt(head size).
  std::optional<float> soft_cap{};  ///< A score `s` becomes `cap * tanh(s / cap)`.
  /// A tensor that broadcasts to [batch, heads, queries, keys], over missing axes and those that
  /// have extent 1; for keys, here too. Booleans say which keys a query sees, and floats are added
  /// to the scores.
  std::optional<TensorInfo> mask{};
  /// An i32 for each sequence: how many keys of the cache it has. What lies beyond is never used.
  bool lengths = false;
  /// A second result, f32 [batch, heads, queries]: the logarithm of the softmax's denominator.
  bool log_sum_exp = false;
  /// Tensors for the two functions to read.
  std::vector<TensorInfo> tensors{};
  /// Gives new f32 scores, element by element.
  std::function<Value(const Value& scores, const ScoreBlock& at)> score_function{};
  /// Gives whether each query sees each key.
  std::function<Value(const ScoreBlock& at)> mask_function{};
};

/// out = softmax(scale * queries x transpose(keys)) x values, for tensors of shape [batch, heads,
/// sequence, head size]. No score reaches memory, and blocks that are wholly masked are skipped.
/// Keys and values may have fewer heads than queries, each of which serves a run of those.
/// A key whose score is minus infinity has no weight, and a query with no other keys gives zeros.
///
/// Both head sizes are fixed. So is the ratio of the head counts, if both are given.
[[nodiscard]] Recipe attention(const Target& target, const TensorInfo& queries, const Shape& values,
                               const AttentionOptions& options = {},
                               SourceLocation location = SourceLocation::current());
/// The same for long sequences, and one head size.
[[nodiscard]] Recipe attention(const Target& target, DataType type, int head_size,
                               const AttentionOptions& options = {},
                               SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
