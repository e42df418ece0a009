#include "passes/analysis/product_results.hpp"

#include <algorithm>

namespace tw::passes {

std::vector<bool> find_product_results(const ir::Function& function) {
  std::vector<bool> is_result(function.ops.size());
  function.walk([&](ir::Id id) {
    const ir::Op& op = function[id];
    const auto is_from_product = [&](ir::Id operand) { return is_result[operand]; };
    if (op.code == ir::Opcode::write && is_result[op.operands[1]]) is_result[op.operands[0]] = true;
    const bool keeps_layout =
        op.category() == ir::Category::elementwise || op.code == ir::Opcode::read;
    is_result[id] = op.code == ir::Opcode::matmul ||
                    (keeps_layout && std::ranges::any_of(op.operands, is_from_product));
  });
  return is_result;
}

}  // namespace tw::passes
