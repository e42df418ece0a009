#include "lower/legalise/glsl/term.hpp"

namespace tw::passes {

Term Term::of(ir::Id value) {
  Term term{ir::Opcode::argument, {}};
  term.node_->value = value;
  return term;
}

ir::Id Term::emit(ir::Builder& builder) const {
  auto& [code, operands, type, number, value] = *node_;
  if (number) return builder.constant(*number);
  if (value != ir::no_id) return value;

  std::vector<ir::Id> ids(operands.size(), ir::no_id);
  std::optional<DataType> common;
  for (std::size_t position = 0; position < ids.size(); ++position) {
    if (operands[position].node_->number) continue;
    ids[position] = operands[position].emit(builder);
    if (code != ir::Opcode::select || position > 0) common = builder.element(ids[position]);
  }
  for (std::size_t position = 0; position < ids.size(); ++position) {
    if (const std::optional<Scalar>& literal = operands[position].node_->number)
      ids[position] = builder.constant(common.value_or(literal->type()), *literal);
  }

  if (code == ir::Opcode::cast) {
    value = builder.cast(ids[0], type);
  } else if (code == ir::Opcode::bitcast) {
    value = builder.bitcast(ids[0], type);
  } else {
    value = builder.add(code, std::move(ids));
  }
  return value;
}

}  // namespace tw::passes
