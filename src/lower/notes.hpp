#pragma once

#include <string>
#include <string_view>

#include "ir/function.hpp"

namespace tw::passes {

/// `the load of "a" <text>`, for any load, store or atomic.
[[nodiscard]] ir::Note describe_access(const ir::Function& function, const ir::Op& access,
                                       std::string_view text);

/// Adds a note unless the report has it, as it may for code that a C++ loop has repeated.
void add_note(std::vector<ir::Note>& notes, ir::Note note);

}  // namespace tw::passes
