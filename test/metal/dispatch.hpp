#pragma once

#include <array>
#include <cstdint>

#include "metal/library.hpp"

namespace tw::test::metal {

/// As dispatchThreadgroups, on a GPU with SIMD-groups of 32. The threads of a threadgroup are
/// fibers, and each runs as far ahead of the next as barriers and shuffles let it. Throws a device
/// error where they disagree on one of those, or one of them does what Metal leaves undefined.
void dispatch(const Library& library, const stand_in::Launch& launch,
              std::array<std::int64_t, 3> threadgroups, std::array<int, 3> threads);

}  // namespace tw::test::metal
