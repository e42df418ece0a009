#include "analysis/product_results.hpp"

#include <algorithm>

namespace tw::ir {

std::vector<bool> find_product_results(const Function& function) {
  std::vector<bool> is_result(function.ops.size());
  function.walk([&](Id id) {
    const Op& op = function[id];
    const auto is_from_product = [&](Id operand) { return is_result[operand]; };
    if (op.code == Opcode::write && is_result[op.operands[1]]) is_result[op.operands[0]] = true;
    const bool keeps_layout = op.category() == Category::elementwise || op.code == Opcode::read ||
                              op.code == Opcode::scan;
    is_result[id] = op.code == Opcode::matmul ||
                    (keeps_layout && std::ranges::any_of(op.operands, is_from_product));
  });
  return is_result;
}

}  // namespace tw::ir
