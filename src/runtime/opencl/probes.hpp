#pragma once

#include "runtime/backend.hpp"
#include "runtime/opencl/abilities.hpp"
#include "runtime/opencl/discovery.hpp"
#include "runtime/opencl/product_probe.hpp"

namespace tw::runtime::opencl {

/// Probes that run kernels on `device`, once they are called. They neither throw nor print. One
/// that has passed on this driver is found in `folder`, and does not run again.
[[nodiscard]] Probes probes_for(const DeviceInfo& device, const BackendInfo& driver,
                                const CacheFolder& folder);

/// Whether `probe` passes with `source` in place of its own, as if the driver had made that of it.
[[nodiscard]] bool passes_as(const DeviceInfo& device, const ProbeKernel& probe,
                             const std::string& source);
[[nodiscard]] bool passes_as(const DeviceInfo& device, const ProductProbe& probe,
                             const std::string& source);

}  // namespace tw::runtime::opencl
