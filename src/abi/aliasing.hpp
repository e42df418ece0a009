#pragma once

#include <span>

#include "abi/launch.hpp"

namespace tw::abi {

/// Throws if a tensor that the kernel writes overlaps itself or another argument, unless the kernel
/// allows that or provably works in place. The error names both arguments.
void check_aliasing(const Function& function, std::span<const LaunchArgument> arguments,
                    SourceLocation location);

}  // namespace tw::abi
