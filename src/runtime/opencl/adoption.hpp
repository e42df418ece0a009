#pragma once

#include <memory>

#include "runtime/opencl/queue.hpp"
#include "tilewright/device.hpp"

namespace tw::runtime::opencl {

/// Returns the device's queue. Throws unless it is an OpenCL device.
[[nodiscard]] const Queue& queue_behind(const DeviceState& device, SourceLocation location);

/// `tw::opencl::adopt`, with a `lender` that is released once no tensor uses a buffer.
[[nodiscard]] Tensor adopt_memory(const Device& device, cl_mem handle, DataType type,
                                  const TensorGeometry& geometry, TensorFormat format,
                                  SourceLocation location, std::shared_ptr<const void> lender,
                                  bool is_read_only);

}  // namespace tw::runtime::opencl
