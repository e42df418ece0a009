#include "writer/host_expression.hpp"

#include <map>

namespace tw::writer {
namespace {

bool is_known_at_launch(const ir::Op& op) {
  switch (op.code) {
    case Opcode::argument:
    case Opcode::size:
    case Opcode::stride:
    case Opcode::offset: return true;
    case Opcode::constant: return op.type.is_scalar();
    default: return op.category() == ir::Category::elementwise && op.type.is_scalar();
  }
}

}  // namespace

ir::HostExpression host_expression(const Emitter& emit, Id result) {
  const ir::Function& function = emit.builder().function();
  std::map<Id, Id> position_of{{result, 0}};
  // Operands have lower numbers than their users, so a backward sweep meets what it inserts.
  for (auto entry = position_of.end(); entry != position_of.begin();) {
    const ir::Op& op = function[(--entry)->first];
    if (!is_known_at_launch(op)) {
      emit.refuse(
          "it is worked out before the launch, from sizes, strides, scalar arguments and scalar "
          "constants, so it cannot depend on the {} at line {}",
          ir::info(op.code).name, op.location.line());
    }
    for (const Id operand : op.operands) position_of.emplace(operand, 0);
  }

  ir::HostExpression expression;
  for (auto& [id, position] : position_of) {
    position = static_cast<Id>(expression.ops.size());
    expression.ops.push_back(function[id]);
    for (Id& operand : expression.ops.back().operands) operand = position_of.at(operand);
  }
  return expression;
}

}  // namespace tw::writer
