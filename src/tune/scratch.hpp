#pragma once

#include <vector>

#include "tilewright/device.hpp"

namespace tw::tune {

/// The same arguments in new memory, whose elements are not set. Tensors keep their formats,
/// strides and places, and share memory as before, so a launch selects the same variant.
[[nodiscard]] std::vector<Argument> make_scratch(const Device& device,
                                                 const std::vector<Argument>& arguments,
                                                 SourceLocation location);

}  // namespace tw::tune
