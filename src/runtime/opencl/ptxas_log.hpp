#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tw::runtime::opencl {

/// What the log of NVIDIA's assembler says of one kernel: lines on its registers and spills, and
/// any advice on speed. Nothing if the log does not cover that kernel.
[[nodiscard]] std::optional<std::string> summarise_ptxas_log(const std::string& log,
                                                             std::string_view entry_point);

}  // namespace tw::runtime::opencl
