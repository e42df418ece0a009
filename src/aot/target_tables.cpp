#include "aot/target_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "runtime/device/driver_faults.hpp"
#include "runtime/device/vendors.hpp"

namespace tw::aot {
namespace {

using runtime::Driver;

constexpr std::array drivers{Driver{.platform = runtime::pocl_platform, .is_cpu = true},
                             Driver{runtime::rusticl_platform}, Driver{runtime::nvidia_platform},
                             Driver{.platform = runtime::intel_cpu_platform, .is_cpu = true},
                             Driver{""}};

bool can_run(const Driver& driver, const Target& target) {
  const bool is_nvidia = driver.platform == runtime::nvidia_platform;
  if (target.has_inline_ptx) return is_nvidia;
  if (target.kind == Target::Kind::cpu) return driver.is_cpu || driver.platform.empty();
  if (target.vendor == Target::Vendor::other) return true;
  return !driver.is_cpu && (!is_nvidia || target.vendor == Target::Vendor::nvidia);
}

}  // namespace

std::vector<Build> builds_for(const Target& target) {
  std::vector<Build> builds;
  for (std::size_t number = 0; number < drivers.size(); ++number) {
    if (!can_run(drivers.at(number), target)) continue;
    Target device = target;
    // Generated C runs no probes, and knows these GPUs only by their makers.
    device.subgroups = {};
    device.matrix_unit = Target::MatrixUnit::none;
    if (target.kind == Target::Kind::gpu && !target.has_inline_ptx) {
      device.integer_dot = Target::IntegerDot::none;
      if (target.vendor == Target::Vendor::intel) device.max_group_size = Target{}.max_group_size;
    }
    device.faults = runtime::compiler_faults(drivers.at(number));
    auto same = std::ranges::find(builds, device, &Build::target);
    if (same == builds.end()) same = builds.insert(same, {device, 0});
    same->drivers |= 1U << number;
  }
  return builds;
}

std::string define_drivers(CFile& file) {
  std::vector<std::string> rows;
  rows.reserve(drivers.size());
  for (const Driver& driver : drivers) {
    rows.push_back(fmt::format(
        "{{{}, {}, {}, CL_MEM_READ_WRITE{}}}",
        driver.platform.empty() ? "NULL" : c_string(driver.platform), driver.is_cpu,
        c_string(runtime::opencl_build_options),
        has_fault(driver, runtime::Fault::late_allocation) ? " | CL_MEM_ALLOC_HOST_PTR" : ""));
  }
  return file.define_array("drivers", "tw_driver", rows, "");
}

std::string define_targets(CFile& file, const std::vector<Target>& targets) {
  std::vector<std::string> rows;
  for (const Target& target : targets) {
    unsigned mask = 0;
    for (const Build& build : builds_for(target)) mask |= build.drivers;
    std::vector<std::string> marks;
    for (const auto& [mark, vendor] : runtime::vendor_marks) {
      if (vendor == target.vendor) marks.push_back(c_string(mark));
    }
    marks.emplace_back("NULL");
    rows.push_back(
        fmt::format("{{{}, {}, {}, {}, {}, {}, {}}}", c_string(target.name), mask,
                    target.kind == Target::Kind::cpu ? target.vector_bytes / 4 : 0,
                    file.define_array("marks", "char* const", marks, ""), target.compute_capability,
                    target.has_wgmma ? fmt::to_string(target.compute_capability) : "CL_UINT_MAX",
                    target.has_f16));
  }
  return file.define_array("targets", "tw_target", rows, "");
}

}  // namespace tw::aot
