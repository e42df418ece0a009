#include "runtime/opencl/discovery.hpp"

#include <algorithm>
#include <climits>
#include <map>

#include "runtime/vendors.hpp"

namespace tw::runtime::opencl {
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

bool has_extension(const cl::Device& device, const std::string& name) {
  const std::string extensions = " " + device.getInfo<CL_DEVICE_EXTENSIONS>() + " ";
  return extensions.find(" " + name + " ") != std::string::npos;
}

int to_int(std::size_t limit) { return static_cast<int>(std::min<std::size_t>(limit, INT_MAX)); }

Target::Vendor vendor_of(const DeviceInfo& device) {
  // The chooser's rules are for GPUs, whoever made a CPU.
  if ((device.type & CL_DEVICE_TYPE_GPU) == 0) return Target::Vendor::other;
  return vendor_named_by(device.name + " " + device.handle.getInfo<CL_DEVICE_VENDOR>());
}

Target::Images query_images(const cl::Device& handle) {
  if (handle.getInfo<CL_DEVICE_IMAGE_SUPPORT>() == CL_FALSE) {
    return {.buffer_texels = 0, .extents_2d = {}, .extents_3d = {}, .array_layers = 0};
  }
  const auto limit = [&](cl_device_info name) -> std::int64_t {
    std::size_t texels = 0;
    handle.getInfo(name, &texels);
    return to_int(texels);  // Coordinates are ints.
  };
  return {
      .buffer_texels = limit(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE),
      .extents_2d = {limit(CL_DEVICE_IMAGE2D_MAX_WIDTH), limit(CL_DEVICE_IMAGE2D_MAX_HEIGHT)},
      .extents_3d = {limit(CL_DEVICE_IMAGE3D_MAX_WIDTH), limit(CL_DEVICE_IMAGE3D_MAX_HEIGHT),
                     limit(CL_DEVICE_IMAGE3D_MAX_DEPTH)},
      .array_layers = limit(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE),
      .writes_3d = has_extension(handle, "cl_khr_3d_image_writes"),
      .from_buffer = has_extension(handle, "cl_khr_image2d_from_buffer"),
  };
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

Target query_target(const DeviceInfo& device) {
  const cl::Device& handle = device.handle;
  const std::vector<std::size_t> extents = handle.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>();
  Target target{
      .name = device.name,
      .vendor = vendor_of(device),
      .compute_units = std::max(to_int(handle.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()), 1),
      .max_group_size = to_int(handle.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>()),
      .max_group_extents = {to_int(extents.at(0)), to_int(extents.at(1)), to_int(extents.at(2))},
      .local_memory_bytes = to_int(handle.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
      .constant_memory_bytes = to_int(handle.getInfo<CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE>()),
      .has_f16 = has_extension(handle, "cl_khr_fp16"),
      .has_f64 = has_extension(handle, "cl_khr_fp64"),
      .has_i64 = handle.getInfo<CL_DEVICE_PROFILE>() == "FULL_PROFILE" ||
                 has_extension(handle, "cles_khr_int64"),
      .has_inline_ptx = device.platform == nvidia_platform,
      .images = query_images(handle),
      .faults = {.barriers = device.platform == pocl_platform,
                 .integers = device.platform == "rusticl"},
  };

  // Adreno's driver names the model only in its version.
  target.generation =
      generation_named_by(target.vendor, device.name + " " + handle.getInfo<CL_DEVICE_VERSION>());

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

}  // namespace tw::runtime::opencl
