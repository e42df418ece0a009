#include "ir/builder.hpp"

#include "support/diagnostics.hpp"

namespace tw::ir {

Builder::Builder(const Function& like)
    : function_{.signature = like.signature,
                .ops = {},
                .body = {},
                .stage = like.stage,
                .group_size = like.group_size,
                .serialised_items = like.serialised_items,
                .producer_items = like.producer_items,
                .most_groups = like.most_groups,
                .assumptions = like.assumptions,
                .notes = like.notes} {
  // Only a function that is being lowered has a spare array, and no other thread sees that one.
  if (like.spare_ops.capacity() > 0) function_.ops.swap(like.spare_ops);
  // Most passes add a little, and growing would move every operation.
  if (function_.ops.capacity() < like.ops.size()) function_.ops.reserve(2 * like.ops.size());
}

Function Builder::finish() {
  function_.body = std::move(current_);
  return std::move(function_);
}

Id Builder::add(Op&& op) {
  const OpcodeInfo& row = info(op.code);
  const auto operand_count = std::ssize(op.operands);
  expect(operand_count >= row.min_operands && operand_count <= row.max_operands,
         "an operation has the wrong number of operands");
  expect(row.accepts(op.attribute.index()), "an operation has the wrong kind of attribute");
  if (op.location.line() == 0) op.location = location_;
  op.type = row.rule(function_, op);

  const auto id = static_cast<Id>(function_.ops.size());
  function_.ops.push_back(std::move(op));
  current_.push_back(id);
  return id;
}

Id Builder::add(Opcode code, std::vector<Id> operands, Attribute attribute, Type type) {
  return add(Op{code, std::move(operands), std::move(attribute), std::move(type)});
}

Id Builder::add(Opcode code, std::initializer_list<Id> operands) { return add(Op{code, operands}); }

Id Builder::add(Opcode code, std::initializer_list<Id> operands, const Attribute& attribute) {
  return add(Op{code, operands, attribute});
}

Builder::Collector::Collector(Builder& builder)
    : builder_{builder}, outer_{std::exchange(builder.current_, {})} {}

Builder::Collector::~Collector() { builder_.current_ = std::move(outer_); }

Region Builder::Collector::take() { return std::move(builder_.current_); }

void Builder::attach(Id owner, Region&& region) {
  function_[owner].regions.push_back(std::move(region));
}

Id Builder::named(Id id, std::string name) {
  function_[id].name = std::move(name);
  return id;
}

Id Builder::constant(Scalar value) {
  return add(Opcode::constant, {}, Constant{{value}}, Type::value(value.type()));
}

Id Builder::both(Id a, Id b) {
  if (is_true(a)) return b;
  return is_true(b) ? a : add(Opcode::bit_and, {a, b});
}

Id Builder::cast(Id value, DataType type, Conversion how) {
  return element(value) == type ? value : add(Opcode::cast, {value}, how, Type::value(type));
}

Id Builder::bitcast(Id value, DataType type) {
  return element(value) == type ? value : add(Opcode::bitcast, {value}, {}, Type::value(type));
}

Id Builder::broadcast(Id value, const Shape& shape) {
  if (type(value).shape == shape) return value;
  return add(Opcode::broadcast, {value}, {}, Type::value(element(value), shape));
}

Id Builder::variable(Type like, std::string name, Placement placement) {
  like.kind = Type::Kind::variable;
  return named(add(Opcode::variable, {}, std::move(placement), std::move(like)), std::move(name));
}

Id Builder::array(DataType element, Shape shape, std::string name, Placement placement) {
  Type type{Type::Kind::memory, element, std::move(shape)};
  return named(add(Opcode::array, {}, std::move(placement), std::move(type)), std::move(name));
}

}  // namespace tw::ir
