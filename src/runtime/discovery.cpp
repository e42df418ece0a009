#include "runtime/discovery.hpp"

#include <algorithm>
#include <climits>
#include <map>

namespace tw::runtime {
namespace {

#if defined(__aarch64__)
constexpr bool host_is_aarch64 = true;
#else
constexpr bool host_is_aarch64 = false;
#endif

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
      devices.push_back({handle, handle.getInfo<CL_DEVICE_NAME>(),
                         platform.getInfo<CL_PLATFORM_NAME>(), handle.getInfo<CL_DEVICE_TYPE>()});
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

bool has_extension(const cl::Device& device, const std::string& name) {
  const std::string extensions = " " + device.getInfo<CL_DEVICE_EXTENSIONS>() + " ";
  return extensions.find(" " + name + " ") != std::string::npos;
}

int to_int(std::size_t limit) { return static_cast<int>(std::min<std::size_t>(limit, INT_MAX)); }

}  // namespace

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

Target query_target(const DeviceInfo& device) {
  const cl::Device& handle = device.handle;
  const std::vector<std::size_t> extents = handle.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>();
  Target target{
      .name = device.name,
      .max_group_size = to_int(handle.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>()),
      .max_group_extents = {to_int(extents.at(0)), to_int(extents.at(1)), to_int(extents.at(2))},
      .local_memory_bytes = to_int(handle.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
      .constant_memory_bytes = to_int(handle.getInfo<CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE>()),
      .has_f16 = has_extension(handle, "cl_khr_fp16"),
      .has_f64 = has_extension(handle, "cl_khr_fp64"),
      .has_i64 = handle.getInfo<CL_DEVICE_PROFILE>() == "FULL_PROFILE" ||
                 has_extension(handle, "cles_khr_int64"),
      .has_inline_ptx = device.platform == nvidia_platform,
      .faults = {.barriers = device.platform == "Portable Computing Language",
                 .integers = device.platform == "rusticl"},
  };

  if (target.has_inline_ptx && has_extension(handle, "cl_nv_device_attribute_query")) {
    target.compute_capability =
        to_int(handle.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() * 10 +
               handle.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV>());
  }

  // A CPU driver with no native vectors, such as llvmpipe, runs work-items as lanes, as a GPU does.
  const int lanes = to_int(handle.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>());
  if ((device.type & CL_DEVICE_TYPE_CPU) != 0 && lanes > 1) {
    target.kind = Target::Kind::cpu;
    target.vector_bytes = lanes * 4;
    const bool has_avx512 = target.vector_bytes == 64;
    target.vector_registers = has_avx512 || host_is_aarch64 ? 32 : 16;
  }
  return target;
}

std::string build_options(const DeviceInfo& device) {
  // Without -w, PoCL prints its warnings on the process's standard error.
  const std::string common = "-cl-std=CL1.2 -w";
  // This puts registers and spills in the log.
  return device.platform == nvidia_platform ? common + " -cl-nv-verbose" : common;
}

}  // namespace tw::runtime
