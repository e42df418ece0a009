#pragma once

#include "writer/emitter.hpp"

namespace tw::writer {

/// The operations that `result` depends on. Refuses if a launch could not work them out.
[[nodiscard]] ir::HostExpression host_expression(const Emitter& emit, Id result);

}  // namespace tw::writer
