#pragma once

#include "runtime/opencl/discovery.hpp"

namespace tw::runtime::opencl {

/// Gives each of PoCL's worker threads cores of its own, once in a process. They sleep between
/// launches, and Linux may wake several on one core and leave them there for a whole kernel.
void pin_workers(const cl::Context& context, const DeviceInfo& device);

}  // namespace tw::runtime::opencl
