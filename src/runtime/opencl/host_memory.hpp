#pragma once

#include <cstddef>

#include "runtime/opencl/discovery.hpp"

namespace tw::runtime::opencl {

/// Some of the host's memory, for a device that has no other. The system promises more than there
/// is, and kills the process that comes to use it. So all devices of the process keep one count.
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
