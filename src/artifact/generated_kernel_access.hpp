#pragma once

#include <utility>

#include "tilewright/generated_kernel.hpp"

namespace tw {

/// The printer's way to make a `GeneratedKernel`.
struct GeneratedKernelAccess {
  static GeneratedKernel make(std::string source, std::string entry_point,
                              std::vector<Parameter> parameters, std::array<int, 3> group_size) {
    GeneratedKernel kernel;
    kernel.source_ = std::move(source);
    kernel.entry_point_ = std::move(entry_point);
    kernel.parameters_ = std::move(parameters);
    kernel.group_size_ = group_size;
    return kernel;
  }
  static void add_setup(GeneratedKernel& kernel, std::string entry_point,
                        std::int64_t scratch_bytes) {
    kernel.setup_entry_point_ = std::move(entry_point);
    kernel.scratch_bytes_ = scratch_bytes;
  }
  static void add_report(GeneratedKernel& kernel, std::string report) {
    kernel.report_ = std::move(report);
  }
};

}  // namespace tw
