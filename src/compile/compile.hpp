#pragma once

#include <cstdint>

#include "tilewright/generate.hpp"

namespace tw::compile {

/// The greatest size, index argument or explicit group count at which no `index` in `kernel` can
/// pass 32 bits. It is -1 if one can at any size, and then every lowering has a 64-bit index.
[[nodiscard]] std::int64_t size_limit(const Kernel& kernel);

}  // namespace tw::compile
