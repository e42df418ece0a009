#include "analysis/products.hpp"

#include <algorithm>

#include "target/matrix_instruction.hpp"

namespace tw::ir {

std::optional<Subview> find_subview(const Function& function, Id value) {
  const Op& op = function[value];
  if (op.type.rank() != 2) return {};
  if (op.code == Opcode::read) return Subview{op.operands[0]};
  if (op.code == Opcode::reshape) {
    while (function[value].code == Opcode::reshape) value = function[value].operands[0];
    return function.type(value).shape == op.type.shape ? find_subview(function, value)
                                                       : std::nullopt;
  }
  const bool is_dense_slice = op.code == Opcode::slice && op.get<Slice>().step == Shape{1, 1};
  if (!is_dense_slice && op.code != Opcode::transpose) return {};
  std::optional<Subview> inner = find_subview(function, op.operands[0]);
  if (!inner) return {};
  if (op.code == Opcode::transpose && op.get<Permutation>().order[0] == 1)
    inner->is_transposed = !inner->is_transposed;
  if (is_dense_slice) {
    for (const int axis : {0, 1})
      inner->origin.at(inner->is_transposed ? 1 - axis : axis) += op.get<Slice>().start[axis];
  }
  return inner;
}

Id operand_variable(const Function& function, const Op& matmul, int position) {
  Id read = matmul.operands[position];
  while (function[read].category() == Category::view) read = function[read].operands[0];
  return function[read].operands[0];
}

bool is_asynchronous(const Op& op) {
  const target::MatrixInstruction* row =
      op.has<Product>() ? op.get<Product>().instruction : nullptr;
  return row != nullptr && row->family->is_asynchronous();
}

bool has_product(const Function& function) {
  return std::ranges::count(function.ops, Opcode::matmul, &Op::code) > 0;
}

bool may_multiply_low_bits(const Function& function, const Target& target) {
  const bool packs_bf16 = target.has_bf16_dot || target.amx != Target::Amx::none;
  return has_product(function) && std::ranges::any_of(function.ops, [&](const Op& op) {
           const DataType type = op.type.element;
           return op.type.is_tile() &&
                  (is_byte(type) || is_low_bit(type) || (type == bf16 && packs_bf16));
         });
}

bool has_queue(const Function& function) {
  return std::ranges::count(function.ops, Opcode::wait_copy, &Op::code) > 0;
}

}  // namespace tw::ir
