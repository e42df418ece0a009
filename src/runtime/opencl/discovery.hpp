#pragma once

#include <string>
#include <vector>

#include "runtime/driver_faults.hpp"
#include "runtime/opencl/api.hpp"

namespace tw::runtime::opencl {

/// A device that a driver offers. Nothing has been opened on it.
struct DeviceInfo {
  cl::Device handle;
  std::string name;
  std::string platform;
  cl_device_type type;
};

/// The devices of all platforms, the best first.
[[nodiscard]] std::vector<DeviceInfo> discover_devices();

[[nodiscard]] DeviceInfo identify(const cl::Device& device);

[[nodiscard]] inline bool has_fault(const DeviceInfo& device, Fault fault) {
  return has_fault(Driver{device.platform, device.name, (device.type & CL_DEVICE_TYPE_CPU) != 0},
                   fault);
}

[[nodiscard]] std::string build_options(const DeviceInfo& device);

}  // namespace tw::runtime::opencl
