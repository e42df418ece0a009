#include "ir/function.hpp"

#include <algorithm>

namespace tw::ir {

std::optional<Scalar> splat_of(const Op& op) {
  if (op.code != Opcode::constant) return std::nullopt;
  const std::vector<Scalar>& values = op.get<Constant>().values;
  if (values.size() != 1) return std::nullopt;
  return values.front();
}

bool is_collective(const Function& function, const Op& op) {
  if (op.code == Opcode::barrier || op.code == Opcode::shuffle) return true;
  if (op.has<Access>() && op.get<Access>().scope == Scope::group) return true;
  if (op.has<Text>() && op.get<Text>().scope == Scope::group) return true;
  const auto is_group = [&](Id id) { return function.type(id).scope == Scope::group; };
  return op.type.scope == Scope::group || std::ranges::any_of(op.operands, is_group);
}

std::vector<Id> written_by(const Function& function, const Op& op) {
  if (op.effect() == Effect::writes) return {op.operands.front()};
  if (op.code != Opcode::raw) return {};
  std::vector<Id> written = op.operands;
  std::erase_if(written, [&](Id id) { return function.type(id).kind == Type::Kind::value; });
  return written;
}

std::vector<int> count_uses(const Function& function) {
  std::vector<int> uses(function.ops.size(), 0);
  function.walk([&](Id id) {
    for (const Id operand : function[id].operands) ++uses[operand];
  });
  return uses;
}

}  // namespace tw::ir
