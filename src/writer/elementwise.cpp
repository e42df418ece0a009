
#include "tilewright/operations.hpp"
#include "writer/emitter.hpp"

namespace tw {
namespace {

using namespace writer;

Value elementwise(Opcode code, Operands operands, Purpose purpose = Purpose::arithmetic) {
  const Emitter emit{ir::info(code).name, operands};
  return emit.value(emit.apply(code, emit.use_together(operands, purpose)));
}

Value compare(Opcode code, Operands operands) {
  return elementwise(code, operands, Purpose::comparison);
}

/// Counts are taken modulo the width, which nobody means by a literal such as the 8 in `byte << 8`.
Value shift(Opcode code, const Operand& x, const Operand& count) {
  const Emitter emit{ir::info(code).name, {x, count}};
  const Id shifted = emit.apply(code, emit.use_together({x, count}));
  if (const Scalar* literal = HandleInternals::literal(count)) {
    const DataType type = emit.element(shifted);
    if (as_int(*literal) < 0) emit.refuse("the count {} is negative", to_string(*literal));
    if (as_int(*literal) >= bit_width_of(type)) {
      emit.refuse("{} has only {} bits; to shift by {}, cast it to a wider type", name_of(type),
                  bit_width_of(type), to_string(*literal));
    }
  }
  return emit.value(shifted);
}

SourceLocation line_of(const Handle& value) { return value.writer->function()[value.id].location; }

}  // namespace

Value operator-(const Operand& x) { return elementwise(Opcode::neg, {x}); }
Value operator+(const Operand& a, const Operand& b) { return elementwise(Opcode::add, {a, b}); }
Value operator-(const Operand& a, const Operand& b) { return elementwise(Opcode::sub, {a, b}); }
Value operator*(const Operand& a, const Operand& b) { return elementwise(Opcode::mul, {a, b}); }
Value operator/(const Operand& a, const Operand& b) { return elementwise(Opcode::div, {a, b}); }
Value operator%(const Operand& a, const Operand& b) { return elementwise(Opcode::rem, {a, b}); }

Value operator!(const Operand& x) {
  const Emitter emit{"not", {x}};
  const Id id = emit.use(x);
  const DataType type = emit.element(id);
  if (is_float(type)) emit.refuse("it takes integers or bool, not {}", name_of(type));
  if (type == boolean) return emit.value(emit.apply(Opcode::bit_not, {id}));
  return emit.value(emit.apply(Opcode::eq, {id, emit.constant(type, 0)}));
}

Value operator!(const Value& x) { return !Operand{x, line_of(HandleInternals::handle(x))}; }
Value operator!(const Tile& x) { return !Operand{x, HandleInternals::location(x)}; }
Value operator~(const Operand& x) { return elementwise(Opcode::bit_not, {x}); }
Value operator&(const Operand& a, const Operand& b) { return elementwise(Opcode::bit_and, {a, b}); }
Value operator|(const Operand& a, const Operand& b) { return elementwise(Opcode::bit_or, {a, b}); }
Value operator^(const Operand& a, const Operand& b) { return elementwise(Opcode::bit_xor, {a, b}); }
Value operator<<(const Operand& x, const Operand& count) { return shift(Opcode::shl, x, count); }
Value operator>>(const Operand& x, const Operand& count) { return shift(Opcode::shr, x, count); }

Value operator==(const Operand& a, const Operand& b) { return compare(Opcode::eq, {a, b}); }
Value operator!=(const Operand& a, const Operand& b) { return compare(Opcode::ne, {a, b}); }
Value operator<(const Operand& a, const Operand& b) { return compare(Opcode::lt, {a, b}); }
Value operator<=(const Operand& a, const Operand& b) { return compare(Opcode::le, {a, b}); }
Value operator>(const Operand& a, const Operand& b) { return compare(Opcode::gt, {a, b}); }
Value operator>=(const Operand& a, const Operand& b) { return compare(Opcode::ge, {a, b}); }

Value select(const Operand& condition, const Operand& if_true, const Operand& if_false) {
  const Emitter emit{"select", {condition, if_true, if_false}};
  const Id test = emit.use(condition);
  const std::vector<Id> choices = emit.use_together({if_true, if_false});
  return emit.value(emit.apply(Opcode::select, {test, choices[0], choices[1]}));
}

Value min(const Operand& a, const Operand& b) { return elementwise(Opcode::min, {a, b}); }
Value max(const Operand& a, const Operand& b) { return elementwise(Opcode::max, {a, b}); }

Value clamp(const Operand& x, const Operand& low, const Operand& high) {
  const Emitter emit{"clamp", {x, low, high}};
  const std::vector<Id> ids = emit.use_together({x, low, high});
  return emit.value(emit.apply(Opcode::min, {emit.apply(Opcode::max, {ids[0], ids[1]}), ids[2]}));
}

Value abs(const Operand& x) { return elementwise(Opcode::abs, {x}); }

Value cast(const Operand& x, DataType type, Rounding rounding) {
  const Emitter emit{"cast", {x}};
  return emit.value(emit.builder().cast(emit.use(x), type, {.rounding = rounding}));
}

Value saturating_cast(const Operand& x, DataType type, Rounding rounding) {
  const Emitter emit{"saturating_cast", {x}};
  if (!is_integer(type) && !is_small_float(type))
    emit.refuse("it converts to integer types and low-bit floats, not to {}", name_of(type));
  return emit.value(
      emit.builder().cast(emit.use(x), type, {.saturate = true, .rounding = rounding}));
}

Value bit_cast(const Operand& x, DataType type) {
  const Emitter emit{"bit_cast", {x}};
  return emit.value(emit.builder().bitcast(emit.use(x), type));
}

}  // namespace tw
