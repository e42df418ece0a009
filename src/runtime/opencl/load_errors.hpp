#pragma once

#include <string>
#include <vector>

namespace tw::runtime::opencl {

/// Returns a line for each installed driver whose library does not load. The ICD loader skips those
/// silently, so this tries each again.
[[nodiscard]] std::vector<std::string> list_load_errors();

}  // namespace tw::runtime::opencl
