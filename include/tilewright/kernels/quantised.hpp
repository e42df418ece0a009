#pragma once

#include <optional>
#include <vector>

#include "tilewright/kernels/block_format.hpp"
#include "tilewright/kernels/gemm.hpp"

namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// The kernel's arguments are x, the tensors of the weights and y, and then those that these
/// members add, in their order.
struct QuantisedGemmOptions {
  Weights weights;      ///< Their format and layout.
  DataType type = f32;  ///< Of x, and by default of y: f32, f16 or bf16.
  /// Lets the product keep only 8 bits of x. A CPU then quantises each group of x, as llama.cpp
  /// does, and multiplies integers. Tensor cores take f32 as bf16.
  bool rounds = false;
  /// The tensors of a second matrix. Each result is multiplied by the SiLU of its product: SwiGLU.
  std::optional<Weights> gate{};
  bool rms_norm = false;  ///< Normalises the rows of x first. Adds an f32 scale [K], and epsilon.
  std::vector<Piece> epilogue{};     ///< Gets f32.
  std::optional<DataType> result{};  ///< The type that is stored.
};

/// y = x x transpose(weights), for x [M, K], weights [N, K] and y [M, N]. `shape.k` is fixed. With
/// `shape.m` 1, it is written as a product with a vector.
[[nodiscard]] Recipe quantised_gemm(const Target& target, const QuantisedGemmOptions& options,
                                    GemmShape shape,
                                    SourceLocation location = SourceLocation::current());

/// Takes the tensors of the weights, i32 indices [R] and dst [R, columns], which gets those rows as
/// `type`. That is an embedding's lookup. An index outside the tensors gives zeros.
[[nodiscard]] Recipe dequantise(const Target& target, const Weights& weights, std::int64_t columns,
                                DataType type = f32,
                                SourceLocation location = SourceLocation::current());

/// Takes src [M, K], codes [M, K] in i8 or fp8, and f32 scales [M, ceil(K / block)]. Each block of
/// a row is scaled so that its largest magnitude is the largest code. `dynamic` takes whole rows.
[[nodiscard]] Recipe quantise(const Target& target, const TensorInfo& src, DataType codes,
                              std::int64_t block = dynamic,
                              SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
