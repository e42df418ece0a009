#pragma once

#include <string_view>

namespace tw::print {

/// Whether a variable of this name could clash with OpenCL C, or with a driver's macros.
[[nodiscard]] bool is_reserved_in_opencl(std::string_view name);

}  // namespace tw::print
