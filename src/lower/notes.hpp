#pragma once

#include <string>
#include <string_view>

#include "ir/function.hpp"

/// Lines of the kernel's report.
namespace tw::passes {

/// `line 12: the load of "a" <text>`, for any load, store or atomic.
[[nodiscard]] std::string describe_access(const ir::Function& function, const ir::Op& access,
                                          std::string_view text);

/// Adds a line unless the report has it, as it may for code that a C++ loop has repeated.
void add_note(ir::Function& function, std::string note);

}  // namespace tw::passes
