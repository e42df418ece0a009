#pragma once

#include "writer/emitter.hpp"

namespace tw::writer {

/// The meaning of the public `reinterpret`.
[[nodiscard]] Id reinterpret_as(const Emitter& emit, Id tile, DataType type);

}  // namespace tw::writer
