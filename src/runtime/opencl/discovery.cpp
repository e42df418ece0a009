#include "runtime/opencl/discovery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "runtime/device/vendors.hpp"

namespace tw::runtime::opencl {
namespace {

std::vector<cl::Platform> list_platforms() {
  std::vector<cl::Platform> platforms;
  try {
    cl::Platform::get(&platforms);
  } catch (const cl::Error&) {
    return {};  // That is how the loader says that no driver is installed.
  }
  return platforms;
}

void add_devices(const cl::Platform& platform, Discovery& found) {
  std::string name = "an OpenCL driver";
  try {
    name = platform.getInfo<CL_PLATFORM_NAME>();
    std::vector<cl::Device> handles;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &handles);
    if (handles.empty()) found.problems.push_back(name + " has no device");
    for (const cl::Device& handle : handles) {
      DeviceInfo device = identify(handle);
      if (std::string problem = find_problem(device); problem.empty()) {
        found.devices.push_back(std::move(device));
      } else {
        found.problems.push_back(std::move(problem));
      }
    }
  } catch (const cl::Error& error) {
    // A driver without its hardware must not hide the others.
    found.problems.push_back(fmt::format("{} has no device: {}", name, describe(error)));
  }
}

bool is_before_1_2(std::string_view version) {
  return std::ranges::any_of(std::array{"OpenCL 1.0", "OpenCL 1.1", "OpenCL C 1.0", "OpenCL C 1.1"},
                             [&](const char* old) { return version.starts_with(old); });
}

/// Khronos' shuffles and dot products need a later OpenCL C. Returns its option, if there is one.
std::string_view later_standard(const DeviceInfo& device) {
  const std::string extensions = device.handle.getInfo<CL_DEVICE_EXTENSIONS>();
  if (!is_among("cl_khr_subgroup_shuffle", extensions) &&
      !is_among("cl_khr_integer_dot_product", extensions))
    return {};
  if (device.handle.getInfo<CL_DEVICE_VERSION>().starts_with("OpenCL 3")) return "-cl-std=CL3.0";
  return device.handle.getInfo<CL_DEVICE_OPENCL_C_VERSION>().starts_with("OpenCL C 2")
             ? "-cl-std=CL2.0"
             : "";
}

/// Ranks a device: lower is better.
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

std::string find_problem(const DeviceInfo& device) {
  const cl::Device& handle = device.handle;
  const auto that = [&](std::string_view problem) {
    return fmt::format("{} ({}) {}", device.name, device.platform, problem);
  };
  if (handle.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE) return that("is not available");
  if (handle.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_FALSE) return that("has no compiler");
  std::string version = handle.getInfo<CL_DEVICE_VERSION>();
  // OpenCL 1.0 does not have the second query.
  if (!is_before_1_2(version)) version = handle.getInfo<CL_DEVICE_OPENCL_C_VERSION>();
  if (!is_before_1_2(version)) return {};
  return that(fmt::format("has \"{}\", and kernels need 1.2", version));
}

Discovery discover_devices() {
  if (std::string problem = find_loader_problem(); !problem.empty())
    return {{}, {std::move(problem)}};
  Discovery found;
  for (const cl::Platform& platform : list_platforms()) add_devices(platform, found);
  std::multimap<int, DeviceInfo> ranked;  // Devices of equal rank keep their drivers' order.
  for (const DeviceInfo& device : std::exchange(found.devices, {}))
    ranked.emplace(preference(device), device);
  for (const auto& [rank, device] : ranked) found.devices.push_back(device);
  return found;
}

std::string build_options(const DeviceInfo& device) {
  std::string common{opencl_build_options};
  // This puts registers and spills in the log.
  if (device.platform == nvidia_platform) return common + " -cl-nv-verbose";
  const std::string_view standard = device.platform == pocl_platform ? "" : later_standard(device);
  return standard.empty() ? common : fmt::format("{} -cl-uniform-work-group-size -w", standard);
}

}  // namespace tw::runtime::opencl
