#pragma once

#include "ir/builder.hpp"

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

/// The same, or the two of a semiring's product.
[[nodiscard]] std::vector<const CombinerRegion*> combiner_regions(const Op& op);

/// Adds a region's operations, which may then work on vectors, and gives their result.
Id inline_region(Builder& builder, const CombinerRegion& region, std::vector<Id> arguments);

/// What leaves any value as it is, for an opcode that has such a value. Those are all commutative.
[[nodiscard]] std::optional<Scalar> identity_of(Opcode code, DataType element,
                                                std::int64_t index_bytes = 8);

/// How an atomic combines an element with its value, unless it exchanges them.
[[nodiscard]] std::optional<Opcode> combiner_of(Atomic atomic);

/// Whether it is a `matmul` of ordinary sums and products.
[[nodiscard]] inline bool has_plain_arithmetic(const Op& op) {
  return op.code == Opcode::matmul && !op.get<Product>().semiring;
}

}  // namespace tw::ir
