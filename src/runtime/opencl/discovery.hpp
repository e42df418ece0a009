#pragma once

#include <string>
#include <vector>

#include "runtime/device/driver_faults.hpp"
#include "runtime/opencl/api.hpp"

namespace tw::runtime::opencl {

/// A device that a driver offers. Nothing has been opened on it.
struct DeviceInfo {
  cl::Device handle;
  std::string name;
  std::string platform;
  cl_device_type type;
};

struct Discovery {
  std::vector<DeviceInfo> devices;    ///< The usable ones of all platforms, the best first.
  std::vector<std::string> problems;  ///< As in `Offers`.
};

[[nodiscard]] Discovery discover_devices();

/// Returns why the device cannot run kernels, or an empty string.
[[nodiscard]] std::string find_problem(const DeviceInfo& device);

[[nodiscard]] DeviceInfo identify(const cl::Device& device);

[[nodiscard]] inline bool has_fault(const DeviceInfo& device, Fault fault) {
  return has_fault(Driver{device.platform, device.name, (device.type & CL_DEVICE_TYPE_CPU) != 0},
                   fault);
}

[[nodiscard]] std::string build_options(const DeviceInfo& device);

}  // namespace tw::runtime::opencl
