#pragma once

#include <array>
#include <optional>

#include "kernels/sliding.hpp"
#include "tilewright/kernels/gemm.hpp"

/// What the kernels behind `convolution` and its launcher share.
namespace tw::kernels {

struct Convolution {
  /// It checks its arguments.
  Convolution(Target device, const TensorInfo& src, Shape filter, ConvolutionOptions chosen,
              SourceLocation location);

  [[nodiscard]] std::array<std::int64_t, 2> window() const { return {weights[0], weights[1]}; }
  [[nodiscard]] std::int64_t taps() const { return weights[0] * weights[1]; }
  [[nodiscard]] std::int64_t inputs_per_group() const { return weights[2]; }
  [[nodiscard]] std::int64_t outputs_per_group() const { return weights[3] / options.groups; }
  /// Whether each work-item sums its own results, since the groups are too small for a product.
  [[nodiscard]] bool is_direct() const;
  /// As a product of each group's pixels and weights.
  [[nodiscard]] GemmShape as_product() const;
  /// Takes the sums that a kernel stores to dst on to the result.
  [[nodiscard]] Kernel with_epilogue(const Kernel& kernel) const;

  Target target;
  DataType type;
  Shape weights;
  ConvolutionOptions options;
  Shape likely_src;
  Shape likely_dst;
};

/// A kernel's first arguments. With `has_parts`, dst has one more axis in front.
struct Pictures {
  Pictures(KernelWriter& w, const Convolution& how, bool has_parts = false);

  /// For src, whose padding stands for zero.
  [[nodiscard]] Sampler padded(const Sampler& sampler = {}) const;
  [[nodiscard]] std::optional<Operand> load_weights_zeros(KernelWriter& w, const Operand& first,
                                                          std::int64_t count) const;
  /// Calls `add_term`, which reads src from `tap` on, across a `halo` of rows and columns. If
  /// that is all padding, only the step's `factors` are read: zero times an infinity is still NaN.
  void add_unless_padding(KernelWriter& w, Tile& sum, const Tap& tap,
                          std::array<std::int64_t, 2> halo, const std::function<void()>& add_term,
                          const std::function<Value()>& factors) const;

  TensorOperand src;
  TensorOperand weights;
  TensorOperand dst;
  std::optional<Operand> src_zero;
  std::optional<TensorOperand> weights_zeros;
};

/// Covers `tensor` with a `tile` for each work-item, and gives `body` the origin of each `part` of
/// that. A CPU's tile has many, so that it follows its rows.
void for_each_part(KernelWriter& w, const TensorOperand& tensor, const Shape& tile,
                   const Shape& part, const std::function<void(const Coords&)>& body);

[[nodiscard]] Blocks direct_blocks(const Convolution& how);
[[nodiscard]] Kernel write_direct(const Convolution& how, Blocks blocks);

/// So many pictures, rows and columns.
using Patch = std::array<std::int64_t, 3>;

/// `shape` is that of its product, or of a batch of parts.
[[nodiscard]] Blocks dense_blocks(const Convolution& how, GemmShape shape);
/// The pixels that a group takes.
[[nodiscard]] Patch patch_for(const Convolution& how, Blocks blocks);
/// Whether a group skips each tap that finds only padding. Nothing but this and the patch depends
/// on the likely shape.
[[nodiscard]] bool skips_padding(const Convolution& how, const Patch& patch);
/// With `has_parts`, each part of dst gets the sum of its share of the steps.
[[nodiscard]] Kernel write_dense(const Convolution& how, Blocks blocks, bool has_parts = false);

/// The one that suits it, with its epilogue.
[[nodiscard]] Kernel write_convolution(const Convolution& how, Blocks blocks);

}  // namespace tw::kernels
