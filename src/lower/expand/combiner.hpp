#pragma once

#include <optional>

#include "ir/combiner.hpp"
#include "lower/expand/expansion.hpp"

namespace tw::passes {

/// Emits the combiner of a `reduce` or `scan`, on scalars or on vectors.
///
/// A plain opcode is commutative and has an identity, which stands in for missing elements. A
/// user's region has neither, so its operands keep their order and missing ones are skipped.
class LineCombiner {
 public:
  LineCombiner(Expansion& out, const Op& op);

  [[nodiscard]] bool is_plain() const { return plain_.has_value(); }
  [[nodiscard]] int axis() const { return op_.get<Reduction>().axis; }
  [[nodiscard]] DataType element() const { return op_.type.element; }

  Id combine(Id earlier, Id later) const;
  /// What stands for a missing element: the identity, or for a region an arbitrary value.
  [[nodiscard]] Id nothing() const;
  /// Combines two values, of which `earlier` is `nothing()` unless `has_earlier` holds.
  Id after(Id has_earlier, Id earlier, Id later) const;
  /// Combines two values, of which `later` is `nothing()` unless `has_later` holds.
  Id before(Id earlier, Id has_later, Id later) const;
  /// Whether an offset along the axis has anything before it.
  [[nodiscard]] Id has_predecessor(const Affine& offset) const;

 private:
  Expansion& out_;
  const Op& op_;
  const CombinerRegion* region_;
  std::optional<Opcode> plain_;
};

}  // namespace tw::passes
