#include <algorithm>

#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/small_float_casts.hpp"

namespace tw::passes {
namespace {

/// An integer is held as its value, and a float as its code.
DataType byte_for(DataType type) {
  if (!is_low_bit(type)) return type;
  return type == i4 ? i8 : u8;
}

class LowBitLowerer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    const DataType to = op.type.element;
    const auto type_of = [&](int position) {
      return source.type(source[id].operands[position]).element;
    };
    if (op.code == Opcode::cast && (is_low_bit(to) || is_low_bit(type_of(0))))
      return convert_to(to, widen(op.operands[0], type_of(0)), op.get<Conversion>());
    if (op.code == Opcode::bitcast && is_nibble(to))
      return type_of(0) == i4 || to == i4 ? wrap(op.operands[0], to) : op.operands[0];
    if (op.code == Opcode::bitcast) return bitcast(op.operands[0], byte_for(to));

    if (op.code == Opcode::matmul && is_low_bit(type_of(0)))
      std::get<Product>(op.attribute).factors = {.types = {type_of(0), type_of(1)}};
    for (int position = 0; op.code == Opcode::print && position < std::ssize(op.operands);
         ++position)
      op.operands[position] = widen(op.operands[position], type_of(position));
    if (auto* constant = std::get_if<Constant>(&op.attribute)) {
      for (Scalar& value : constant->values) value = Scalar::from_bits(byte_for(to), value.bits());
    }
    op.type.element = byte_for(to);
    return keep(id, std::move(op));
  }

  /// The same value, in a type that has arithmetic.
  Id widen(Id held, DataType type) {
    return is_small_float(type) ? emit_decoding(*this, small_float(type), held) : held;
  }

  Id convert_to(DataType type, Id value, Conversion how) {
    if (is_small_float(type))
      return emit_encoding(*this, small_float(type), emit_f32_for_rounding(*this, value), how);
    if (!is_nibble(type)) return cast(value, type, how);
    if (!how.saturate && !is_float(element(value))) return wrap(value, type);
    const DataType byte = byte_for(type);
    const Id raised = add(Opcode::max, {cast(value, byte, how), constant(byte, lowest_of(type))});
    return add(Opcode::min, {raised, constant(byte, highest_of(type))});
  }

  Id wrap(Id integer, DataType nibble) {
    const Id low = add(Opcode::bit_and, {cast(integer, u8), constant(u8, 15)});
    if (nibble != i4) return low;
    const Id sign = constant(u8, 8);
    return bitcast(add(Opcode::sub, {add(Opcode::bit_xor, {low, sign}), sign}), i8);
  }
};

}  // namespace

Function lower_low_bit_types(Function function, const Target& /*target*/) {
  if (std::ranges::none_of(function.ops, is_low_bit, [](const Op& op) { return op.type.element; }))
    return function;
  return LowBitLowerer{function}.run();
}

}  // namespace tw::passes
