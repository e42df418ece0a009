#pragma once

#include "abi/launch.hpp"
#include "support/diophantine.hpp"

/// How tensors lie in one memory.
namespace tw::abi {

/// Whether two tensors have a byte in common.
[[nodiscard]] Verdict overlaps(const TensorArgument& a, const TensorArgument& b);

/// Whether two elements of a tensor are the same memory, as under a stride of 0.
[[nodiscard]] Verdict overlaps_itself(const TensorArgument& tensor);

/// Whether both have the same elements along the same axes. The order of the axes does not count,
/// and nor do axes of extent 1.
[[nodiscard]] bool are_same_view(const TensorArgument& a, const TensorArgument& b);

/// Whether one of them ends before the word of four bytes in which the other starts.
[[nodiscard]] bool are_known_to_be_apart(const TensorArgument& a, const TensorArgument& b);

}  // namespace tw::abi
