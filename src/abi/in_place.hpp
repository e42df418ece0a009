#pragma once

#include <optional>
#include <span>

#include "abi/launch.hpp"

namespace tw::abi {

/// Two accesses that may touch one element, where `update` may come first or at the same time.
struct Conflict {
  Id update;
  Id other;
};

/// For a launch that passes one view as the arguments `a` and `b` of a function that is not
/// lowered. With no conflict, it gives the values that it would for two separate tensors.
[[nodiscard]] std::optional<Conflict> find_conflict(const Function& function,
                                                    std::span<const LaunchArgument> arguments,
                                                    int a, int b);

/// Whether there is no conflict at any sizes and scalars, if both have one shape and one set of
/// strides, and no element twice.
[[nodiscard]] bool always_works_in_place(const Function& function, int a, int b);

}  // namespace tw::abi
