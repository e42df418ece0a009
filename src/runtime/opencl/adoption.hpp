#pragma once

#include <memory>

#include "runtime/opencl/api.hpp"
#include "tilewright/device.hpp"

namespace tw::runtime::opencl {

/// `tw::opencl::adopt`, with a `lender` that is released once no tensor uses a buffer.
[[nodiscard]] Tensor adopt_memory(const Device& device, cl_mem handle, DataType type,
                                  const TensorGeometry& geometry, TensorFormat format,
                                  SourceLocation location, std::shared_ptr<const void> lender);

}  // namespace tw::runtime::opencl
