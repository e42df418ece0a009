#pragma once

#include "writer/emitter.hpp"

namespace tw::writer {

/// What a function of two elements must obey, beside working on each pair alone.
enum class Law : std::uint8_t { none, associative };

/// Calls a user's combiner, and refuses one that is seen not to be associative or element-wise.
[[nodiscard]] Id call_combiner(const Emitter& emit, const Combiner& combiner, Id earlier, Id later,
                               Law law = Law::associative);

}  // namespace tw::writer
