#pragma once

#include <cstdint>

#include "compile/canonical_form.hpp"
#include "tilewright/generate.hpp"

namespace tw::compile {

/// The greatest size, index argument or explicit group count at which no `index` in `kernel` can
/// pass 32 bits. It is -1 if one can at any size, and then every lowering has a 64-bit index.
/// A target's promise that indices fit stands in for the proof.
[[nodiscard]] std::int64_t size_limit(const Kernel& kernel, const Target& target = {});

/// Why `kernel` cannot store to its argument at `position` in this format, or nothing if it can.
[[nodiscard]] std::string find_store_problem(const Kernel& kernel, const Target& target,
                                             int position, TensorFormat format);

/// As `generate`, for the driver of `device`: works around its faults too, and refuses a kernel
/// that it would take minutes to build.
[[nodiscard]] GeneratedKernel generate_to_build(const CanonicalForm& canonical,
                                                const Target& target, const LaunchFacts& facts,
                                                const Target& device);

}  // namespace tw::compile
