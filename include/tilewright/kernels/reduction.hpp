#pragma once

#include <cstdint>

#include "tilewright/kernels/blocks.hpp"

/// Kernels that combine the elements along an axis. They take floats, and compute halves in f32.
namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// A NaN makes each of them NaN. Of no elements they are 0, NaN, infinity and minus infinity.
enum class Reduction : std::uint8_t { sum, mean, min, max };

/// Takes src, and dst with extent 1 on `axis`. A negative axis counts from the end.
[[nodiscard]] Recipe reduce(const Target& target, const TensorInfo& src, Reduction reduction,
                            int axis, SourceLocation location = SourceLocation::current());

// Along the innermost axis. dst may be src.

/// Takes src and dst.
[[nodiscard]] Recipe softmax(const Target& target, const TensorInfo& src,
                             SourceLocation location = SourceLocation::current());
/// Takes src, a scale and a shift for each column, dst, and epsilon.
[[nodiscard]] Recipe layer_norm(const Target& target, const TensorInfo& src,
                                SourceLocation location = SourceLocation::current());
/// Takes src, a scale for each column, dst, and epsilon.
[[nodiscard]] Recipe rms_norm(const Target& target, const TensorInfo& src,
                              SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
