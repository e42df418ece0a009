#pragma once

#include "tilewright/device.hpp"

// These match <CL/cl.h>, which may be included before this header, after it, or not at all.
// NOLINTBEGIN(*-reserved-identifier,*-naming)
using cl_context = struct _cl_context*;
using cl_device_id = struct _cl_device_id*;
using cl_command_queue = struct _cl_command_queue*;
using cl_mem = struct _cl_mem*;
using cl_event = struct _cl_event*;
// NOLINTEND(*-reserved-identifier,*-naming)

/// Shares OpenCL objects with a host, with no copy.
namespace tw::opencl {
TILEWRIGHT_BEGIN_PUBLIC

// Each of these retains the handle for as long as it is used. The host may release its own at once.

/// Returns a device that works on the host's queue, which may be out of order.
[[nodiscard]] Device adopt(cl_command_queue queue,
                           SourceLocation location = SourceLocation::current());
/// Returns a device in the host's context, with a queue of its own.
[[nodiscard]] Device adopt(cl_context context, cl_device_id device,
                           SourceLocation location = SourceLocation::current());
/// Returns a tensor in a buffer or an image of the device's context. Throws unless `format` and
/// `geometry` fit that memory.
[[nodiscard]] Tensor adopt(const Device& device, cl_mem memory, DataType type,
                           const TensorGeometry& geometry, TensorFormat format = {},
                           SourceLocation location = SourceLocation::current());
/// Wraps an event of the device's context, for `Launcher::after`. It may be a user event.
[[nodiscard]] Event adopt(const Device& device, cl_event event,
                          SourceLocation location = SourceLocation::current());

// These retain nothing: a handle is valid for as long as what it came from.

///@{
/// Return the context, the id and the queue of an OpenCL device.
[[nodiscard]] cl_context context_of(const Device& device,
                                    SourceLocation location = SourceLocation::current());
[[nodiscard]] cl_device_id device_of(const Device& device,
                                     SourceLocation location = SourceLocation::current());
[[nodiscard]] cl_command_queue queue_of(const Device& device,
                                        SourceLocation location = SourceLocation::current());
///@}
/// Returns the image, or else the whole buffer, in which the tensor starts at its `offset()`.
[[nodiscard]] cl_mem memory_of(const Tensor& tensor,
                               SourceLocation location = SourceLocation::current());
/// Returns the event, and flushes its queue so that other queues can wait for it.
[[nodiscard]] cl_event event_of(const Event& event,
                                SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw::opencl
