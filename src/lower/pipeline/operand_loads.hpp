#pragma once

#include <vector>

#include "lower/rewriter.hpp"

namespace tw::passes {

/// A load that gives one element for each element of an operand, such as a product's.
struct OperandLoad {
  Id load;
  /// The axes of the load's tile that are longer than 1, in the order that the operand has them.
  std::vector<int> order;
  /// The operand's axis that runs along the memory's innermost one, and along no other; or -1.
  int inner_axis;
  /// Element-wise operations stand between the load and the operand.
  bool is_converted;
};

/// Those that `tile` is computed from, through transposes, reshapes and element-wise operations.
[[nodiscard]] std::vector<OperandLoad> find_operand_loads(const Function& function, Id tile);

}  // namespace tw::passes
