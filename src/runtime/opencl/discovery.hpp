#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/opencl/api.hpp"
#include "tilewright/target.hpp"

namespace tw::runtime::opencl {

inline constexpr std::string_view pocl_platform = "Portable Computing Language";
inline constexpr std::string_view nvidia_platform = "NVIDIA CUDA";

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

/// What the driver reports of it.
[[nodiscard]] Target query_target(const DeviceInfo& device);

[[nodiscard]] std::string build_options(const DeviceInfo& device);

}  // namespace tw::runtime::opencl
