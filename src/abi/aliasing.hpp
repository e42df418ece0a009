#pragma once

#include <span>

#include "abi/launch.hpp"

namespace tw::abi {

/// Throws if a tensor that the kernel writes overlaps itself or another argument, unless the kernel
/// allows that or provably works in place. The error names both arguments.
void check_aliasing(const Function& function, std::span<const LaunchArgument> arguments,
                    SourceLocation location);

enum class Sharing : std::uint8_t { nothing, one_view, anything };

/// What two arguments of a function that is not lowered may share, for a host that cannot prove
/// anything at a launch. One argument twice asks about its own elements.
[[nodiscard]] Sharing find_sharing_at_any_size(const Function& function, int a, int b);

/// Whether for such a host nothing that the function writes may share memory with another argument.
[[nodiscard]] bool needs_tensors_apart(const Function& function);

}  // namespace tw::abi
