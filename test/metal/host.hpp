#pragma once

#include "harness/backend.hpp"

namespace tw::test::metal {

/// Prints kernels for `target` and runs them over the stand-in, by the steps of docs/metal.md.
[[nodiscard]] Backend backend(const Target& target = Target::named("metal-3"));

}  // namespace tw::test::metal
