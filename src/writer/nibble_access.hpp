#pragma once

#include "writer/addressing.hpp"

/// The IR sees a tensor of a 4-bit type as its bytes. These turn an access to its elements into one
/// to those bytes, so that lowering moves and pipelines them as any others.
namespace tw::writer {

/// Takes the operands and the attribute of a load of elements.
[[nodiscard]] Id load_nibbles(const Emitter& emit, std::vector<Id> operands, ir::Access access);

/// The same for a store, which is refused unless it writes whole bytes.
void store_nibbles(const Emitter& emit, std::vector<Id> operands, ir::Access access);

}  // namespace tw::writer
