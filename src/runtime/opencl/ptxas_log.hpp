#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tw::runtime::opencl {

/// Extracts one kernel's registers, spills and advice on speed from the log of NVIDIA's assembler.
/// Returns nothing if the log does not cover that kernel.
[[nodiscard]] std::optional<std::string> summarise_ptxas_log(const std::string& log,
                                                             std::string_view entry_point);

}  // namespace tw::runtime::opencl
