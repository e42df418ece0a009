#pragma once

#include "tilewright/device.hpp"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// Waits for an OpenCL device, and exports one of its tensors, which must have no texels. The
/// memory lives until the consumer calls the result's `deleter`.
[[nodiscard]] DLManagedTensor* to_dlpack(const Tensor& tensor,
                                         SourceLocation location = SourceLocation::current());
/// The same for DLPack 1. It is marked read-only if `access` says so, or if kernels cannot write
/// it.
[[nodiscard]] DLManagedTensorVersioned* to_dlpack_versioned(
    const Tensor& tensor, AccessMode access = AccessMode::read_write,
    SourceLocation location = SourceLocation::current());

/// Shares a `kDLOpenCL` tensor of the device's context, or uploads a `kDLCPU` one, and calls its
/// `deleter` when it has no more use for it: for a shared one, on a thread of its own. If this
/// throws, the tensor is still the caller's.
[[nodiscard]] Tensor from_dlpack(const Device& device, DLManagedTensor* tensor,
                                 SourceLocation location = SourceLocation::current());
/// The same for DLPack 1. Nothing can write a shared tensor that is marked read-only.
[[nodiscard]] Tensor from_dlpack(const Device& device, DLManagedTensorVersioned* tensor,
                                 SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw
