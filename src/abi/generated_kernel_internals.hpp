#pragma once

#include <utility>

#include "ir/kernel_internals.hpp"
#include "tilewright/generated_kernel.hpp"

namespace tw {

/// The printer's way to make a `GeneratedKernel`.
struct GeneratedKernelInternals {
  static GeneratedKernel make(const ir::Function& lowered, std::string source,
                              std::string entry_point, std::vector<Resource> resources) {
    ir::Function interface;
    interface.signature = lowered.signature;
    interface.group_size = lowered.group_size;
    interface.serialised_items = lowered.serialised_items;
    interface.most_groups = lowered.most_groups;
    interface.assumptions = lowered.assumptions;
    GeneratedKernel kernel{KernelInternals::wrap(std::move(interface))};
    kernel.source_ = std::move(source);
    kernel.entry_point_ = std::move(entry_point);
    kernel.resources_ = std::move(resources);
    kernel.group_size_ = launched_group_size(lowered);
    return kernel;
  }
  /// The lowered function, without its operations.
  static const ir::Function& interface_of(const GeneratedKernel& kernel) {
    return KernelInternals::function(kernel.interface_);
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
