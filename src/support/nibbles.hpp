#pragma once

#include "tilewright/tensor_format.hpp"

/// A tensor of a 4-bit type has two elements in each byte, the first in the low half. Users count
/// its elements. Kernels, launches and transfers count its bytes, and these functions translate.
namespace tw {

/// `geometry` in bytes if `type` has 4 bits, and otherwise as it is. Throws if a row would start or
/// end inside a byte. An extent may be `dynamic`.
[[nodiscard]] TensorGeometry as_stored(DataType type, TensorGeometry geometry,
                                       SourceLocation location);

/// The reverse.
[[nodiscard]] TensorGeometry as_counted(DataType type, TensorGeometry geometry);

}  // namespace tw
