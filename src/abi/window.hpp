#pragma once

#include <span>
#include <vector>

#include "abi/launch.hpp"
#include "tilewright/window.hpp"

/// A launch on a window is a launch of `Kernel::with_window`, with the window as more arguments.
namespace tw::abi {

/// The axes on which `window` leaves out a part of the covered tensor. Throws unless it fits that.
/// The arguments have been checked.
[[nodiscard]] std::vector<int> find_clipped_axes(const Signature& signature, const Window& window,
                                                 std::span<const LaunchArgument> arguments,
                                                 SourceLocation location);

/// What follows the kernel's own arguments.
[[nodiscard]] std::vector<Scalar> window_arguments(const Window& window,
                                                   std::span<const int> clipped_axes);

}  // namespace tw::abi
