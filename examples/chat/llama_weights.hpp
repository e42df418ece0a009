#pragma once

#include <cstdint>
#include <tilewright/kernels.hpp>
#include <tilewright/tilewright.hpp>
#include <vector>

#include "gguf_file.hpp"

namespace chat {

/// The sizes of a Llama-style model.
struct Architecture {
  /// Throws if the file holds any other kind of model.
  explicit Architecture(const GgufFile& file);

  std::int64_t layers;
  std::int64_t width;
  std::int64_t hidden;  ///< Of the feed-forward network.
  std::int64_t heads;
  std::int64_t cache_heads;
  std::int64_t head_size;
  std::int64_t context;  ///< That it was trained for.
  float epsilon;
};

/// A matrix of weights on the device.
struct Matrix {
  tw::kernels::Weights weights;
  tw::Tensor tensor;
  std::int64_t rows;
  std::int64_t columns;
};

struct Layer {
  tw::Tensor attention_norm;
  /// Those of queries, keys and values. Neighbours that have one format are joined.
  std::vector<Matrix> projections;
  Matrix attention_output;
  tw::Tensor hidden_norm;
  Matrix gate;
  Matrix up;
  Matrix down;
};

struct LlamaWeights {
  Matrix embedding;
  std::vector<Layer> layers;
  tw::Tensor output_norm;
  Matrix output;
  /// How far each pair of a head turns from one position to the next, in radians.
  std::vector<double> frequencies;
};

/// Uploads a piece at a time, so that the host never holds the model too.
[[nodiscard]] LlamaWeights upload_weights(const tw::Device& device, const GgufFile& file,
                                          const Architecture& sizes);

}  // namespace chat
