#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "tilewright/fusion.hpp"
#include "tilewright/kernels/blocks.hpp"

namespace tw::kernels {
TILEWRIGHT_BEGIN_PUBLIC

/// Takes the inputs, and then a result of the type that `function` gives. Inputs broadcast as in
/// NumPy: over missing outer axes, and over those of extent 1. That is fastest if it is 1 here too.
[[nodiscard]] Recipe elementwise(const Target& target, const std::vector<TensorInfo>& inputs,
                                 std::function<Value(const std::vector<Value>&)> function,
                                 SourceLocation location = SourceLocation::current());

/// What `binary` does with two elements. `min` and `max` give NaN if either is NaN.
enum class Binary : std::uint8_t { add, subtract, multiply, divide, min, max, pow };
/// `relu6` clamps to [0, 6], `silu` is x * sigmoid(x), and `hard_swish` is x * relu6(x + 3) / 6.
/// Each gives NaN for NaN.
enum class Activation : std::uint8_t {
  relu,
  relu6,
  sigmoid,
  tanh,
  gelu,
  gelu_tanh,
  silu,
  hard_swish
};

///@{
/// Three uses of `elementwise`. A conversion has the meaning of `cast`.
[[nodiscard]] Recipe binary(const Target& target, const TensorInfo& a, const TensorInfo& b,
                            Binary operation, SourceLocation location = SourceLocation::current());
[[nodiscard]] Recipe activate(const Target& target, const TensorInfo& x, Activation activation,
                              SourceLocation location = SourceLocation::current());
[[nodiscard]] Recipe convert(const Target& target, const TensorInfo& x, DataType result,
                             SourceLocation location = SourceLocation::current());
///@}

// Pieces, for epilogues and links.

/// Gives the activation of each element.
[[nodiscard]] Piece apply(Activation activation);
/// Adds one more argument, of this type and rank: 1 for a bias, and all axes for a residual.
[[nodiscard]] Piece add_tensor(std::string name, DataType type, int rank);
/// Takes an f32 scale and an i32 zero point, and gives `x * scale + zero point`, rounded to the
/// nearest value of an integer type.
[[nodiscard]] Piece requantise(DataType result);

TILEWRIGHT_END_PUBLIC
}  // namespace tw::kernels
