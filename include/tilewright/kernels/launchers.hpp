#pragma once

#include "tilewright/device.hpp"
#include "tilewright/kernels/attention.hpp"
#include "tilewright/kernels/convolution.hpp"
#include "tilewright/kernels/reduction.hpp"

/// Launchers for shapes that are not known in advance, as `Gemm` is for products. Each takes the
/// arguments of its recipe's kernel, and compiles a kernel when a class of shapes first needs it.
/// Work with too few blocks to fill the device is split, and a second stage joins the parts.
namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// It splits the keys, as decoding against a long cache needs.
[[nodiscard]] Launcher attention_launcher(const Device& device, AttentionOptions options = {},
                                          SourceLocation location = SourceLocation::current());

/// It splits the taps and channels. Where that is faster, a 3x3 convolution of f32 or f64 takes
/// Winograd's algorithm, whose accuracy docs/kernels.md states.
[[nodiscard]] Launcher convolution_launcher(const Device& device, ConvolutionOptions options = {},
                                            SourceLocation location = SourceLocation::current());

/// It splits the reduced axis.
[[nodiscard]] Launcher reduce_launcher(const Device& device, Reduction reduction, int axis,
                                       SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
