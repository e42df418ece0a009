#pragma once

#include <span>
#include <vector>

#include "tilewright/launcher.hpp"

namespace tw::runtime {

/// OpenCL leaves a kernel undefined that uses a sub-buffer beside its parent, or beside another
/// that overlaps it. For such `arguments`, this gives the same with the strided tensors of that
/// parent as views of it. For any others it gives nothing.
[[nodiscard]] std::vector<Argument> without_sub_buffers(std::span<const Argument> arguments);

}  // namespace tw::runtime
