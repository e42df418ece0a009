#pragma once

#include "ir/function.hpp"

namespace tw::ir {

/// The region of a `reduce` or `scan`, which says how two neighbouring elements combine. It is
/// associative, and need not be commutative.
///
/// The region is isolated: it sees the kernel only through its arguments, and holds only constants
/// and element-wise operations on scalars. Passes can thus move, copy and merge its owner like any
/// other pure operation.
struct CombinerRegion {
  /// The positions of the arguments. The owner's operands after the tile follow them.
  enum Argument : std::uint8_t { earlier, later, first_capture };

  /// The arguments come first, so that each has its position as its id.
  Function function;
  Id result;
};

/// The region of an operation, or null if it has none or names a plain opcode.
[[nodiscard]] inline const CombinerRegion* combiner_region(const Op& op) {
  if (!op.has<Reduction>()) return nullptr;
  const auto* region = std::get_if<SharedCombinerRegion>(&op.get<Reduction>().combiner);
  return region != nullptr ? region->get() : nullptr;
}

}  // namespace tw::ir
