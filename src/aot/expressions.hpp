#pragma once

#include <string>

#include "aot/c_file.hpp"
#include "ir/signature.hpp"

namespace tw::aot {

/// A scalar as generated code holds it: an integer's value, or the bits of a float.
[[nodiscard]] std::string c_bits(Scalar value);

/// Defines a `tw_expression`, and returns its name. Throws for what C alone cannot compute.
[[nodiscard]] std::string define_expression(CFile& file, const ir::HostExpression& expression);

}  // namespace tw::aot
