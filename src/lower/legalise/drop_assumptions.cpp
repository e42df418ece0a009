#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {

Function drop_assumptions(Function function, const Target& target) {
  for (Op& op : function.ops) {
    for (Id& operand : op.operands) {
      if (function[operand].code == Opcode::assume) operand = function[operand].operands[0];
    }
  }
  return remove_dead_code(std::move(function), target);
}

}  // namespace tw::passes
