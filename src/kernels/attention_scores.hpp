#pragma once

#include <optional>

#include "kernels/recipes.hpp"
#include "tilewright/kernels/attention.hpp"

namespace tw::kernels {

/// The queries of one group, which are the rows of its tiles.
struct QueryBlock {
  Value batch;
  Value head;   ///< A scalar, or one for each row.
  Value query;  ///< One for each row.
  Value first_query;
  std::int64_t query_count;
};

/// Whether scores are plain products, whose scale can wait for the softmax's exponential.
[[nodiscard]] bool has_plain_scores(const AttentionOptions& options);
[[nodiscard]] double scale_of(const AttentionOptions& options, int head_size);

/// The arguments that the options add.
struct AttentionExtras {
  AttentionExtras(KernelWriter& w, const AttentionOptions& options, const TensorOperand& queries,
                  const TensorOperand& keys, bool has_log_sum_exp);

  std::optional<TensorOperand> mask;
  std::optional<TensorOperand> lengths;
  std::optional<TensorOperand> log_sum_exp;
  std::vector<TensorOperand> tensors;
};

[[nodiscard]] TensorOperand declare_log_sum_exp(KernelWriter& w, const TensorOperand& queries);

/// Says which keys a block of queries sees, and makes scores of their products.
class Scores {
 public:
  /// Keys come in blocks of `step`. Their tensor has room for `capacity`.
  Scores(KernelWriter& w, const AttentionOptions& options, const AttentionExtras& extras,
         QueryBlock rows, const Value& all_queries, const Value& capacity, int step);

  /// The keys that this sequence has.
  [[nodiscard]] const Value& length() const { return length_; }
  /// No query sees a key outside these two. The first starts a block.
  [[nodiscard]] Value first_key() const;
  [[nodiscard]] Value end_key() const;

  /// Runs `body` with the first key of each block that is not wholly masked.
  void for_each_block(const Value& first, const Value& end,
                      const std::function<void(const Value&)>& body) const;

  /// Turns the products with the keys from `n` into scores.
  void finish(Tile& products, const Value& n, double scale) const;

 private:
  [[nodiscard]] ScoreBlock block_at(const Value& n) const;
  [[nodiscard]] bool has_mask() const { return extras_.mask || options_.mask_function; }
  /// What the mask and the mask function allow.
  [[nodiscard]] Value allowed(const ScoreBlock& at) const;
  /// Whether the length or the window hides any of these keys from any of these positions.
  [[nodiscard]] Value is_hidden(const Value& first_key, const Value& last_key,
                                const Value& first_position, const Value& last_position) const;
  [[nodiscard]] Value first_position() const { return rows_.first_query + offset_; }
  [[nodiscard]] Value last_position() const { return first_position() + (rows_.query_count - 1); }

  KernelWriter& w_;
  const AttentionOptions& options_;
  const AttentionExtras& extras_;
  QueryBlock rows_;
  int step_;
  std::optional<int> left_ = options_.window_left;
  std::optional<int> right_ = options_.causal ? 0 : options_.window_right;
  Value length_;
  Value offset_;  ///< From a query's row to its position.
};

}  // namespace tw::kernels
