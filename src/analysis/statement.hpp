#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/nesting.hpp"
#include "ir/function.hpp"

namespace tw::ir {

/// For each axis of one tile, the axis of another that runs along it, or `layout::replicated`.
/// Absent if the two are not related so simply.
using Axes = std::optional<std::vector<int>>;

/// From a view's axes to those of its operand, which has the shape `from`.
[[nodiscard]] Axes axes_through(const Op& view, const Shape& from);

/// Whether a tile's elements are known to be the same all along `axis`.
[[nodiscard]] bool is_constant_along(const Function& function, Id tile, int axis);

/// A read or a load whose elements a statement uses.
struct Leaf {
  Id id;
  Axes axes;  ///< From the statement's axes to its own.
  /// The views through which the statement sees it, outermost first.
  std::vector<Id> views{};
};

/// A write, store, atomic or copy, with the tile operations that feed it. Those have no place of
/// their own: the statement computes each of their elements when it needs it.
struct Statement {
  Id root;
  /// The store, atomic, reduce, scan or matmul that it performs; for a plain write, the root.
  Id work;
  /// The variable that it writes, or `no_id`.
  Id destination;
  /// What it iterates over: for a reduction, the operand's shape.
  Shape shape;
  /// Whether the group performs it together, and not each work-item on its own.
  bool is_group;
  std::vector<Leaf> leaves;
};

/// Whether an operation is computed only as a part of the statements that use it.
[[nodiscard]] bool is_part_of_statement(const Function& function, const Op& op);

/// Whether a function such as `exp` goes into each element of a tile.
[[nodiscard]] bool is_costly(const Function& function, Id tile);

/// What a statement's root writes or stores.
[[nodiscard]] inline Id value_given_by(const Op& root) {
  return root.operands[root.code == Opcode::write ? 1 : operand::value];
}

/// A leaf is listed once for each way in which the statement sees it.
[[nodiscard]] std::vector<Id> root_and_leaves(const Statement& statement);

/// Whether it reads the variable that it writes, and so may compute no element twice.
[[nodiscard]] bool reads_own_variable(const Function& function, const Statement& statement);

/// Whether its rows share work, since it takes slices of one tile that start in different rows.
[[nodiscard]] bool is_stencil(const Function& function, const Statement& statement);

/// Whether a write updates its variable again and again, in a loop that ends before `later`.
[[nodiscard]] bool updates_in_earlier_loop(const Nesting& nesting, const Statement& write,
                                           Id later);

/// The leaves of `tiles`, which all have the same axes, `rank` of them.
[[nodiscard]] std::vector<Leaf> find_leaves(const Function& function, std::span<const Id> tiles,
                                            int rank);

/// In program order. A scalar load at group scope counts as one, with itself as its only leaf.
[[nodiscard]] std::vector<Statement> find_statements(const Function& function);

}  // namespace tw::ir
