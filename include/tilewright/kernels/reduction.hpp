#pragma once

#include <cstdint>

#include "tilewright/kernels/blocks.hpp"

/// Kernels that combine the elements along an axis. They compute halves in f32.
namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// A NaN makes each of them NaN. Of no elements, each is its formula of an empty sum, and the least
/// and greatest are the ends of the type's range. Integers wrap, and their mean is truncated.
enum class Reduction : std::uint8_t {
  sum,
  mean,
  min,  ///< This and `max` also take bool, and then mean "all" and "any".
  max,
  product,
  sum_of_magnitudes,
  sum_of_squares,
  norm,         ///< The root of that. From here on they take only floats.
  log_sum,      ///< log(sum(x))
  log_sum_exp,  ///< log(sum(exp(x))), which does not overflow.
};

/// Takes src, and dst with extent 1 on `axis`. A negative axis counts from the end.
[[nodiscard]] Recipe reduce(const Target& target, const TensorInfo& src, Reduction reduction,
                            int axis, SourceLocation location = SourceLocation::current());

/// Which of several equal elements is taken.
enum class Tie : std::uint8_t { first, last };

/// Takes src, and dst of i32 with extent 1 on `axis`, for the position of the `min` or the `max`.
/// As in NumPy, a NaN counts as both.
[[nodiscard]] Recipe arg_reduce(const Target& target, const TensorInfo& src, Reduction reduction,
                                int axis, Tie tie = Tie::first,
                                SourceLocation location = SourceLocation::current());

/// Takes src of [batch, positions, channels], a scale and a shift for each channel, dst, and
/// epsilon. It normalises each run of `group_size` channels over all positions; with 1, it is
/// instance norm.
[[nodiscard]] Recipe group_norm(const Target& target, const TensorInfo& src, int group_size,
                                SourceLocation location = SourceLocation::current());

// Of floats, along the innermost axis. dst may be src.

/// Takes src and dst.
[[nodiscard]] Recipe softmax(const Target& target, const TensorInfo& src,
                             SourceLocation location = SourceLocation::current());
/// The logarithm of that, with no underflow.
[[nodiscard]] Recipe log_softmax(const Target& target, const TensorInfo& src,
                                 SourceLocation location = SourceLocation::current());
/// Takes src, a scale and a shift for each column, dst, and epsilon.
[[nodiscard]] Recipe layer_norm(const Target& target, const TensorInfo& src,
                                SourceLocation location = SourceLocation::current());
/// Takes src, a scale for each column, dst, and epsilon.
[[nodiscard]] Recipe rms_norm(const Target& target, const TensorInfo& src,
                              SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
