#include "runtime/opencl/target_query.hpp"

#include <algorithm>
#include <bit>
#include <climits>

#include "runtime/device/vendors.hpp"
#include "runtime/system/system.hpp"

namespace tw::runtime::opencl {
namespace {

#if defined(__aarch64__) || defined(_M_ARM64)
constexpr bool host_is_aarch64 = true;
#else
constexpr bool host_is_aarch64 = false;
#endif

constexpr std::string_view amd_platform = "AMD Accelerated Parallel Processing";
constexpr cl_device_info device_sub_group_sizes_intel = 0x4108;

bool lists_extension(const DeviceReport& report, std::string_view name) {
  return is_among(name, report.extensions);
}

/// cl_khr_fp16 and the embedded profile allow rounding toward zero, and no infinity or NaN.
bool follows_ieee(cl_device_fp_config config) {
  constexpr cl_device_fp_config needed = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
  return (config & needed) == needed;
}

int capped_to_int(std::size_t limit) {
  return static_cast<int>(std::min<std::size_t>(limit, INT_MAX));
}

Target::Images query_images(const cl::Device& handle, const DeviceReport& report) {
  if (handle.getInfo<CL_DEVICE_IMAGE_SUPPORT>() == CL_FALSE) {
    return {.buffer_texels = 0, .extents_2d = {}, .extents_3d = {}, .array_layers = 0};
  }
  const auto limit = [&](cl_device_info name) -> std::int64_t {
    std::size_t texels = 0;
    handle.getInfo(name, &texels);
    return capped_to_int(texels);  // Coordinates are ints.
  };
  return {
      .buffer_texels = limit(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE),
      .extents_2d = {limit(CL_DEVICE_IMAGE2D_MAX_WIDTH), limit(CL_DEVICE_IMAGE2D_MAX_HEIGHT)},
      .extents_3d = {limit(CL_DEVICE_IMAGE3D_MAX_WIDTH), limit(CL_DEVICE_IMAGE3D_MAX_HEIGHT),
                     limit(CL_DEVICE_IMAGE3D_MAX_DEPTH)},
      .array_layers = limit(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE),
      .writes_3d = lists_extension(report, "cl_khr_3d_image_writes"),
      .from_buffer = lists_extension(report, "cl_khr_image2d_from_buffer"),
  };
}

Target::Opencl query_argument_limits(const cl::Device& handle) {
  return {.constant_arguments = capped_to_int(handle.getInfo<CL_DEVICE_MAX_CONSTANT_ARGS>()),
          .read_images = capped_to_int(handle.getInfo<CL_DEVICE_MAX_READ_IMAGE_ARGS>()),
          .written_images = capped_to_int(handle.getInfo<CL_DEVICE_MAX_WRITE_IMAGE_ARGS>())};
}

Target query_limits(const DeviceInfo& device, const DeviceReport& report) {
  const cl::Device& handle = device.handle;
  const std::vector<std::size_t> extents = handle.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>();
  Target limits{
      .name = device.name,
      .compute_units = std::max(capped_to_int(handle.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()), 1),
      .max_group_size = capped_to_int(handle.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>()),
      .max_group_extents = {capped_to_int(extents.at(0)), capped_to_int(extents.at(1)),
                            capped_to_int(extents.at(2))},
      .local_memory_bytes = capped_to_int(handle.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
      .constant_memory_bytes = capped_to_int(handle.getInfo<CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE>()),
      .images = query_images(handle, report),
      .opencl = query_argument_limits(handle),
      .stack_bytes = system::default_stack_bytes(),  // A CPU's driver starts such threads.
  };
  if (device.platform == nvidia_platform &&
      lists_extension(report, "cl_nv_device_attribute_query")) {
    limits.compute_capability =
        capped_to_int(handle.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() * 10 +
                      handle.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV>());
  }
  return limits;
}

/// PoCL takes some processors for older ones, so the processor itself is asked.
Target::IntegerDot find_host_dot(const system::X86Features& has, int vector_bytes) {
  if (vector_bytes < 32 || !has.avx2) return Target::IntegerDot::none;
  const bool has_vnni = vector_bytes == 64 ? has.avx512_vnni : has.avx_vnni;
  return has_vnni ? Target::IntegerDot::x86_vnni : Target::IntegerDot::x86_avx2;
}

Target::IntegerDot find_integer_dot(const DeviceReport& report, const Target& target) {
  using enum Target::IntegerDot;
  if (target.has_inline_ptx) return target.compute_capability >= 61 ? dp4a : none;
  if (target.kind == Target::Kind::cpu && report.host_dot != none) return report.host_dot;
  if (report.platform == amd_platform && target.generation >= 9) return amd;
  if (lists_extension(report, "cl_arm_integer_dot_product_int8")) return arm;
  if (lists_extension(report, "cl_qcom_dot_product8")) return qualcomm;
  return lists_extension(report, "cl_khr_integer_dot_product") ? khronos : none;
}

/// Shuffles need a size of subgroup that is certain: one that is pinned, or that a probe asks for.
Target::Subgroups find_subgroups(const DeviceReport& report, const Target& target) {
  using enum Target::Subgroups::Shuffle;
  const auto khronos_or = [&](Target::Subgroups::Shuffle other) {
    return lists_extension(report, "cl_khr_subgroup_shuffle") ? khronos : other;
  };
  if (target.vendor == Target::Vendor::amd)
    return {khronos_or(report.platform == amd_platform ? amd : none)};
  if (target.vendor == Target::Vendor::mali) return {khronos_or(none)};
  if (target.vendor == Target::Vendor::adreno) {
    return {khronos_or(lists_extension(report, "cl_qcom_subgroup_shuffle") ? qualcomm : none),
            lists_extension(report, "cl_qcom_reqd_sub_group_size") ? 32 | 64 : 0};
  }
  if (report.subgroup_sizes == 0) return {};
  return {lists_extension(report, "cl_intel_subgroups") ? intel : khronos_or(none),
          report.subgroup_sizes};
}

Target::MatrixUnit find_matrix_unit(const DeviceReport& report, const Target& target) {
  using enum Target::MatrixUnit;
  if (!target.has_f16) return none;
  if (lists_extension(report, "cl_intel_subgroup_matrix_multiply_accumulate")) return xmx;
  if (lists_extension(report, "cl_arm_matrix_multiply")) return arm;
  if (report.platform != amd_platform) return none;
  if (target.generation == 11) return wmma;
  return target.name.starts_with("gfx94") || target.name.starts_with("gfx95") ? mfma : none;
}

void add_subgroups(const DeviceReport& report, Target& target) {
  // The probes of both need groups of this size, and a group with faulty barriers is one work-item.
  constexpr int probed_items = 128;
  if (target.faults.barriers ||
      std::min(target.max_group_size, target.max_group_extents[0]) < probed_items)
    return;
  target.subgroups = find_subgroups(report, target);
  target.matrix_unit = find_matrix_unit(report, target);
  // With 32 lanes, each of Intel's work-items has too few registers.
  const int sizes = target.subgroups.pinned_sizes;
  if (sizes != 0) target.subgroup_size = (sizes & 16) != 0 ? 16 : sizes & -sizes;
}

int query_subgroup_sizes(const cl::Device& handle) {
  std::vector<std::size_t> sizes;
  handle.getInfo(device_sub_group_sizes_intel, &sizes);
  int all = 0;
  for (const std::size_t size : sizes) all |= std::has_single_bit(size) ? capped_to_int(size) : 0;
  return all;
}

}  // namespace

DeviceReport query_report(const DeviceInfo& device) {
  const cl::Device& handle = device.handle;
  DeviceReport report{
      .platform = device.platform,
      .vendor = handle.getInfo<CL_DEVICE_VENDOR>(),
      .version = handle.getInfo<CL_DEVICE_VERSION>(),
      .driver_version = handle.getInfo<CL_DRIVER_VERSION>(),
      .extensions = handle.getInfo<CL_DEVICE_EXTENSIONS>(),
      .type = device.type,
      .is_full_profile = handle.getInfo<CL_DEVICE_PROFILE>() == "FULL_PROFILE",
      .single_config = handle.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>(),
      .native_float_lanes = capped_to_int(handle.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>()),
  };
  // A driver without cl_khr_fp16 may refuse the question, which leaves the answer 0.
  clGetDeviceInfo(handle(), CL_DEVICE_HALF_FP_CONFIG, sizeof report.half_config,
                  &report.half_config, nullptr);
  // Every arm64 processor has NEON, but PoCL may report no vectors there.
  if (host_is_aarch64 && device.platform == pocl_platform)
    report.native_float_lanes = std::max(report.native_float_lanes, 4);
  const system::X86Features host = system::x86_features();
  report.host_has_bf16_dot = host.avx512_bf16;
  report.host_has_amx = host.amx;
  report.host_dot = find_host_dot(host, report.native_float_lanes * 4);
  if (lists_extension(report, "cl_intel_required_subgroup_size"))
    report.subgroup_sizes = query_subgroup_sizes(handle);
  report.limits = query_limits(device, report);
  return report;
}

Target target_for(const DeviceReport& report) {
  Target target = report.limits;
  const bool is_gpu = (report.type & CL_DEVICE_TYPE_GPU) != 0;
  const bool is_cpu = !is_gpu && (report.type & CL_DEVICE_TYPE_CPU) != 0;
  // The chooser's rules are for GPUs, whoever made a CPU.
  if (is_gpu) target.vendor = vendor_named_by(target.name + " " + report.vendor);
  // Adreno's driver names the model only in its version.
  target.generation = generation_named_by(target.vendor, target.name + " " + report.version);

  target.has_f16 = lists_extension(report, "cl_khr_fp16") && follows_ieee(report.half_config);
  target.has_ieee_f32 = follows_ieee(report.single_config);
  target.has_f64 = lists_extension(report, "cl_khr_fp64");
  target.has_i64 = report.is_full_profile || lists_extension(report, "cles_khr_int64");
  target.has_i64_atomics = lists_extension(report, "cl_khr_int64_base_atomics") &&
                           lists_extension(report, "cl_khr_int64_extended_atomics");
  target.has_inline_ptx = report.platform == nvidia_platform;
  const Driver driver{report.platform, target.name, is_cpu, report.driver_version};
  target.faults = compiler_faults(driver);

  // A CPU driver with no native vectors, such as llvmpipe, runs work-items as lanes, as a GPU does.
  if (is_cpu && report.native_float_lanes > 1) {
    target.kind = Target::Kind::cpu;
    target.vector_bytes = report.native_float_lanes * 4;
    const bool has_avx512 = target.vector_bytes == 64;
    target.vector_registers = has_avx512 || host_is_aarch64 ? 32 : 16;
  }
  target.integer_dot = find_integer_dot(report, target);
  if (target.integer_dot == Target::IntegerDot::x86_vnni &&
      has_fault(driver, Fault::inline_assembly))
    target.integer_dot = Target::IntegerDot::x86_avx2;
  target.has_bf16_dot = report.host_has_bf16_dot && target.vector_bytes == 64 &&
                        target.integer_dot == Target::IntegerDot::x86_vnni;
  // The wrong spelling ends the process, so only a driver that has been tried gets one.
  if (report.host_has_amx && target.vector_bytes == 64 && report.platform == pocl_platform) {
    target.amx =
        has_fault(driver, Fault::inline_assembly) ? Target::Amx::built_ins : Target::Amx::assembly;
  }
  add_subgroups(report, target);
  target.has_low_bit_matrices = target.has_inline_ptx && target.compute_capability >= 80;
  return target;
}

}  // namespace tw::runtime::opencl
