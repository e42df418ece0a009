#pragma once

#include "writer/emitter.hpp"

namespace tw::writer {

/// Calls a user's combiner, and refuses one that is seen not to be associative or element-wise.
[[nodiscard]] Id call_combiner(const Emitter& emit, const Combiner& combiner, Id earlier, Id later);

}  // namespace tw::writer
