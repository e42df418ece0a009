#include "ir/term.hpp"
#include <numbers>

namespace tw::ir {

Term Term::of(Id value) {
  Term term{Opcode::argument, {}};
  term.node_->value = value;
  return term;
}

Id Term::emit(Builder& builder) const {
  auto& [code, operands, type, number, value] = *node_;
  if (number) return builder.constant(*number);
  if (value != ir::no_id) return value;

  std::vector<Id> ids(operands.size(), ir::no_id);
  std::optional<DataType> common;
  for (std::size_t position = 0; position < ids.size(); ++position) {
    if (operands[position].node_->number) continue;
    ids[position] = operands[position].emit(builder);
    if (code != Opcode::select || position > 0) common = builder.element(ids[position]);
  }
  for (std::size_t position = 0; position < ids.size(); ++position) {
    if (const std::optional<Scalar>& literal = operands[position].node_->number)
      ids[position] = builder.constant(common.value_or(literal->type()), *literal);
  }

  if (code == Opcode::cast) {
    value = builder.cast(ids[0], type);
  } else if (code == Opcode::bitcast) {
    value = builder.bitcast(ids[0], type);
  } else {
    value = builder.add(code, std::move(ids));
  }
  return value;
}

Term polynomial(const Term& x, std::initializer_list<double> coefficients) {
  Term sum = *std::rbegin(coefficients);
  for (auto next = std::rbegin(coefficients) + 1; next != std::rend(coefficients); ++next)
    sum = sum * x + *next;
  return sum;
}

Term copy_sign(const Term& magnitude, const Term& sign, DataType type) {
  const DataType bits = unsigned_of_size(size_of(type));
  const std::uint64_t sign_bit = std::uint64_t{1} << (bit_width_of(type) - 1);
  return ((magnitude.as(bits) & (sign_bit - 1)) | (sign.as(bits) & sign_bit)).as(type);
}

Term upper_product(const Term& a, const Term& b, int bits) {
  const int half = bits / 2;
  const std::uint64_t low = (std::uint64_t{1} << half) - 1;
  const Term first = (a >> half) * (b & low) + (((a & low) * (b & low)) >> half);
  const Term second = (a & low) * (b >> half) + (first & low);
  return (a >> half) * (b >> half) + (first >> half) + (second >> half);
}

Term sin_pi(const Term& x) {
  const Term whole = x.then(Opcode::rint);
  const Term sine = ((x - whole) * std::numbers::pi).then(Opcode::sin);
  return ((whole * 0.5).then(Opcode::floor) == whole * 0.5).choose(sine, -sine);
}

}  // namespace tw::ir
