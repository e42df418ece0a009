#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "llama_weights.hpp"

namespace chat {

/// Runs a Llama-style model on one sequence. Each size of batch gets a list of prepared launches,
/// which is replayed: the tokens and their positions reach it through a tensor.
class Decoder {
 public:
  /// A longer input is taken in batches of this size.
  static constexpr std::int64_t largest_batch = 128;

  /// The cache holds `context` tokens.
  Decoder(const tw::Device& device, const GgufFile& file, std::int64_t context);

  /// Appends tokens to the sequence, and starts computing `logits()`. Throws past the context.
  void feed(std::span<const int> tokens);
  void clear() { length_ = 0; }

  /// For the token that comes next: [1, vocabulary].
  [[nodiscard]] const tw::Tensor& logits() const { return logits_; }
  /// The logits after each token of the last batch.
  [[nodiscard]] std::vector<float> logits_of_batch();
  [[nodiscard]] std::int64_t length() const { return length_; }
  [[nodiscard]] std::int64_t vocabulary() const { return weights_.embedding.rows; }

  /// What the weights and the cache take.
  [[nodiscard]] static std::int64_t bytes_for(const GgufFile& file, std::int64_t context);

 private:
  using Launches = std::vector<tw::PreparedLaunch>;

  /// What a product does beside multiplying.
  struct Fused {
    const tw::Tensor* norm = nullptr;
    const Matrix* gate = nullptr;
    bool adds = false;  ///< To what its result holds.
  };

  [[nodiscard]] tw::LaunchList prepare(std::int64_t count);
  void add_attention(Launches& launches, std::int64_t layer, std::int64_t count);
  [[nodiscard]] tw::PreparedLaunch product(const tw::Tensor& x, const Matrix& matrix,
                                           const tw::Tensor& y, const Fused& fused);
  /// Compiles each kernel once, for all layers.
  const tw::Launcher& compiled(const tw::kernels::Recipe& recipe, const std::string& variant = {});

  tw::Device device_;
  Architecture sizes_;
  LlamaWeights weights_;
  std::int64_t context_;
  std::int64_t length_ = 0;
  std::int64_t last_batch_ = 0;

  /// For each layer: [keys and values, cache heads, positions, head size].
  std::vector<tw::Tensor> caches_;
  tw::Tensor cosines_;
  tw::Tensor sines_;
  tw::Tensor pages_;
  tw::Tensor inputs_;  ///< A batch's tokens, their positions, and the length after it.
  tw::Tensor stream_;  ///< The residual stream. This and the next four have a row for each token.
  tw::Tensor projected_;
  tw::Tensor queries_;
  tw::Tensor attended_;
  tw::Tensor hidden_;
  tw::Tensor logits_;

  std::map<std::string, tw::Launcher> launchers_;
  std::optional<tw::Launcher> prompt_attention_;  ///< Its recipe takes a while to make.
  std::map<std::int64_t, tw::LaunchList> lists_;
};

}  // namespace chat
