#pragma once

#include <string>
#include <vector>

namespace tw::runtime::opencl {

/// A line for each installed driver whose library does not load. The ICD loader skips those and
/// says nothing, so this tries each again.
[[nodiscard]] std::vector<std::string> list_load_errors();

}  // namespace tw::runtime::opencl
