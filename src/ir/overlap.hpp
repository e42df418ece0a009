#pragma once

#include "ir/launch.hpp"

namespace tw::ir {

/// Whether two tensors that lie within one memory have a byte in common. It finds every overlap of
/// tensors that start together, of a dense one with one whose strides nest, and of two with the
/// same nested strides. Other strides can make the search too long, and it then says no.
[[nodiscard]] bool are_known_to_overlap(const TensorArgument& a, const TensorArgument& b);

/// Whether one of them ends before the word of four bytes in which the other starts.
[[nodiscard]] bool are_known_to_be_apart(const TensorArgument& a, const TensorArgument& b);

}  // namespace tw::ir
