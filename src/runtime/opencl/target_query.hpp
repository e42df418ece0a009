#pragma once

#include <string>

#include "runtime/opencl/discovery.hpp"

namespace tw::runtime::opencl {

/// What a driver answers about a device, as plain data.
struct DeviceReport {
  std::string platform{};
  std::string vendor{};
  std::string version{};
  std::string driver_version{};
  std::string extensions{};  ///< With spaces between them.
  cl_device_type type = CL_DEVICE_TYPE_GPU;
  bool is_full_profile = true;
  cl_device_fp_config half_config = 0;
  cl_device_fp_config single_config = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
  int native_float_lanes = 1;
  /// The name, the limits and the compute capability, which a target takes as they are.
  Target limits{};
  Target::IntegerDot host_dot = Target::IntegerDot::none;  ///< That of the host's own processor.
  bool host_has_bf16_dot = false;
  bool host_has_amx = false;
  int subgroup_sizes = 0;  ///< Those of cl_intel_required_subgroup_size, or-ed together.
};

[[nodiscard]] DeviceReport query_report(const DeviceInfo& device);

/// What the compiler may assume of such a device before any probe, with its known faults.
[[nodiscard]] Target target_for(const DeviceReport& report);

[[nodiscard]] inline Target query_target(const DeviceInfo& device) {
  return target_for(query_report(device));
}

}  // namespace tw::runtime::opencl
