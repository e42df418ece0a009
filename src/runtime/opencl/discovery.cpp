#include "runtime/opencl/discovery.hpp"

#include <map>

namespace tw::runtime::opencl {
namespace {

std::vector<cl::Platform> list_platforms() {
  std::vector<cl::Platform> platforms;
  try {
    cl::Platform::get(&platforms);
  } catch (const cl::Error&) {
    return {};  // The loader's way to say that no driver is installed.
  }
  return platforms;
}

std::vector<DeviceInfo> list_devices(const cl::Platform& platform) {
  std::vector<DeviceInfo> devices;
  try {
    std::vector<cl::Device> handles;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &handles);
    for (const cl::Device& handle : handles) {
      if (handle.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE) continue;
      if (handle.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_FALSE) continue;
      devices.push_back(identify(handle));
    }
  } catch (const cl::Error&) {
    return {};  // A driver without its hardware must not hide the others.
  }
  return devices;
}

/// Lower is better.
int preference(const DeviceInfo& device) {
  if ((device.type & CL_DEVICE_TYPE_GPU) != 0) {
    const bool is_integrated = device.handle.getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>() == CL_TRUE;
    return is_integrated ? 1 : 0;
  }
  if ((device.type & CL_DEVICE_TYPE_CPU) != 0) return device.platform == pocl_platform ? 2 : 3;
  return 4;
}

}  // namespace

DeviceInfo identify(const cl::Device& device) {
  const cl::Platform platform{device.getInfo<CL_DEVICE_PLATFORM>()};
  return {device, device.getInfo<CL_DEVICE_NAME>(), platform.getInfo<CL_PLATFORM_NAME>(),
          device.getInfo<CL_DEVICE_TYPE>()};
}

std::vector<DeviceInfo> discover_devices() {
  std::multimap<int, DeviceInfo> ranked;  // Equals keep their drivers' order.
  for (const cl::Platform& platform : list_platforms()) {
    for (const DeviceInfo& device : list_devices(platform)) {
      ranked.emplace(preference(device), device);
    }
  }
  std::vector<DeviceInfo> devices;
  devices.reserve(ranked.size());
  for (const auto& [rank, device] : ranked) devices.push_back(device);
  return devices;
}

std::string build_options(const DeviceInfo& device) {
  // Without -w, PoCL prints its warnings on the process's standard error.
  const std::string common = "-cl-std=CL1.2 -w";
  // This puts registers and spills in the log.
  return device.platform == nvidia_platform ? common + " -cl-nv-verbose" : common;
}

}  // namespace tw::runtime::opencl
