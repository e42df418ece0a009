#pragma once

#include <cstddef>

#include "runtime/opencl/discovery.hpp"

namespace tw::runtime::opencl {

/// Reserves host memory for a device that has no other. Linux overcommits, and kills a process that
/// then uses too much, so all devices of the process share one count.
class HostMemoryClaim {
 public:
  /// Throws if the claims would pass the device's memory, or the limit of the process's container.
  HostMemoryClaim(const DeviceInfo& device, std::size_t bytes);
  HostMemoryClaim(const HostMemoryClaim&) = delete;
  HostMemoryClaim& operator=(const HostMemoryClaim&) = delete;
  ~HostMemoryClaim();

 private:
  std::size_t bytes_;
};

}  // namespace tw::runtime::opencl
