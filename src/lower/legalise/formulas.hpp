#pragma once

#include <optional>

#include "ir/term.hpp"

namespace tw::passes {

/// One of the functions that only OpenCL C has, from those that every language has. It takes f32,
/// or words for those on integers. Any other operation has no formula.
[[nodiscard]] std::optional<ir::Term> formula_of_rare_function(const ir::Op& op);

}  // namespace tw::passes
