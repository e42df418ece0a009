#pragma once

#include "runtime/opencl/abilities.hpp"
#include "runtime/opencl/discovery.hpp"

namespace tw::runtime::opencl {

/// Probes that run kernels on `device`, once they are called. They neither throw nor print.
[[nodiscard]] Probes probes_for(const DeviceInfo& device);

}  // namespace tw::runtime::opencl
