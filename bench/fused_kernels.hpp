#pragma once

#include <tilewright/kernels/blocks.hpp>

/// Kernels that no library has, written the plain way. Weights have one row for each output, as
/// PyTorch's do, and the last argument is the result. peers/triton_kernels.py has their twins.
namespace bench::fused {

using tw::kernels::Blocks;

inline constexpr float epsilon = 1e-5F;  ///< The norms add it to the mean square.

/// silu(x gate') * (x up'). It takes x, gate and up.
[[nodiscard]] tw::Kernel swiglu(tw::DataType type, Blocks blocks);

/// rms_norm(x, gain) weights'. It takes x, gain and weights.
[[nodiscard]] tw::Kernel rms_norm_linear(tw::DataType type, Blocks blocks);

/// layer_norm(residual + x weights', gain, bias), for rows of `blocks.n`. It takes x, weights,
/// residual, gain and bias.
[[nodiscard]] tw::Kernel linear_layer_norm(tw::DataType type, Blocks blocks);

/// relu(x up' + bias) down', for rows of `blocks.k`. It takes x, up, bias and down.
[[nodiscard]] tw::Kernel feed_forward(tw::DataType type, Blocks blocks);

/// Each row's loss, in f32. It takes logits, and a column of i32 labels.
[[nodiscard]] tw::Kernel cross_entropy(tw::DataType type, Blocks blocks);

/// The same for the logits x weights', which it never stores. It takes x, weights and labels.
[[nodiscard]] tw::Kernel linear_cross_entropy(tw::DataType type, Blocks blocks);

/// Causal linear attention whose state decays with each token, as in Mamba-2. It scans chunks of
/// `blocks.m` tokens, for `blocks.n` columns of the values and a head of `blocks.k`. It takes
/// queries, keys and values of [head, token, column], and f32 logarithms of [head, token].
[[nodiscard]] tw::Kernel chunk_scan(tw::DataType type, Blocks blocks);

}  // namespace bench::fused
