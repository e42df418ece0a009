#pragma once

#include <cstdint>
#include <optional>

#include "ir/function.hpp"

namespace tw::ir {

/// The constant `d`, if each lane of a `shuffle` reads the lane whose number is its own xor `d`.
/// The group's dimension 0 must be a multiple of the shuffle's size.
[[nodiscard]] std::optional<std::int64_t> butterfly_distance(const Function& function,
                                                             const Op& shuffle);

}  // namespace tw::ir
