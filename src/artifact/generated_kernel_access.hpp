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
};

}  // namespace tw
