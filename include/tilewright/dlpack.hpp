#pragma once

#include "tilewright/device.hpp"

struct DLManagedTensor;

namespace tw {
#pragma GCC visibility push(default)

/// Waits for an OpenCL device, and exports one of its tensors, which must have no texels. The
/// memory lives until the consumer calls the result's `deleter`.
[[nodiscard]] DLManagedTensor* to_dlpack(const Tensor& tensor,
                                         SourceLocation location = SourceLocation::current());

/// Shares a `kDLOpenCL` tensor of the device's context, or uploads a `kDLCPU` one, and calls its
/// `deleter` when it has no more use for it: for a shared one, on a thread of its own. If this
/// throws, the tensor is still the caller's.
[[nodiscard]] Tensor from_dlpack(const Device& device, DLManagedTensor* tensor,
                                 SourceLocation location = SourceLocation::current());

#pragma GCC visibility pop
}  // namespace tw
