#pragma once

#include "runtime/memory/allocation.hpp"

namespace tw::runtime {

/// Returns a dense tensor that has a size but no memory. It stands for a temporary while a launch
/// is checked, so that asking for the launch's scratch size allocates nothing.
[[nodiscard]] TensorState make_placeholder(DeviceState& device, DataType type, const Shape& shape,
                                           SourceLocation location);

/// Reports that such a tensor was used outside its launch.
[[noreturn]] void refuse_placeholder(SourceLocation location = {});

}  // namespace tw::runtime
