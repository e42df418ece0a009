#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/op.hpp"

namespace tw::ir {

struct Argument {
  std::string name;
  Type type;             ///< A memory or a scalar value.
  bool written = false;  ///< The kernel may store to it.
};

/// A scalar that the host works out at each launch from sizes, strides and scalar arguments.
/// Operands are positions in `ops`, and the last operation is the result.
struct HostExpression {
  std::vector<Op> ops;
};

struct Requirement {
  HostExpression condition;
  std::string message;  ///< The user's own, or empty.
  SourceLocation location;
};

/// One item or group for each tile of a tensor. They are numbered along dimension 0 of the grid, in
/// row-major order of the tiles.
///
/// At item scope the last group may have work-items to spare. They do nothing, unless the user
/// gave the group size: then they run, with origins past the end of axis 0.
struct Cover {
  int argument;
  Shape tile;  ///< Of the tensor's rank.
  Scope scope;
};

/// How a kernel is called. Lowering does not change it.
struct Signature {
  std::string name;
  SourceLocation location;
  std::vector<Argument> arguments;
  std::vector<Requirement> requirements;
  /// With neither a cover nor group counts, one group runs. It has one work-item unless the user
  /// gave its size or it has group tiles.
  std::optional<Cover> cover;
  std::vector<HostExpression> group_counts;
};

}  // namespace tw::ir
