#include "tilewright/math.hpp"
#include "writer/formula.hpp"

namespace tw {
namespace {

using namespace writer;

struct OfIntegers : Formula {
  OfIntegers(std::string_view name, Operands given) : Formula{name, given} {
    if (!is_integer(type) || is_low_bit(type) || type == index)
      emit.refuse("it takes integers of 8, 16, 32 or 64 bits, not {}; convert with cast",
                  name_of(type));
  }

  [[nodiscard]] Term bits_of(const Term& value) const { return value.as(unsigned_type); }
  /// With zeros above its own bits.
  [[nodiscard]] Term word_of(const Term& value) const {
    return bits_of(value).to(bits == 64 ? u64 : u32);
  }
  [[nodiscard]] DataType wider() const {
    return is_unsigned(type) ? unsigned_of_size(2 * size_of(type))
                             : signed_of_size(2 * size_of(type));
  }
  /// The end of the range on the side of `value`'s sign.
  [[nodiscard]] Term end_toward(const Term& value) const {
    return (value >> (bits - 1)) ^ as_int(highest_of(type));
  }

  int bits = bit_width_of(type);
  DataType unsigned_type = unsigned_of_size(size_of(type));
};

}  // namespace

Value popcount(const Operand& x) {
  const OfIntegers f{"popcount", {x}};
  return f.result(f.word_of(f[0]).then(Opcode::popcount));
}

Value clz(const Operand& x) {
  const OfIntegers f{"clz", {x}};
  return f.result(f.word_of(f[0]).then(Opcode::clz) - std::max(32 - f.bits, 0));
}

Value ctz(const Operand& x) {
  const OfIntegers f{"ctz", {x}};
  return f.result(f.word_of(~f[0] & (f[0] - 1)).then(Opcode::popcount));
}

Value rotate(const Operand& x, const Operand& count) {
  const OfIntegers f{"rotate", {x, count}};
  return f.result(f.bits_of(f[0]) << f.bits_of(f[1]) | f.bits_of(f[0]) >> f.bits_of(-f[1]));
}

Value mul_hi(const Operand& a, const Operand& b) {
  const OfIntegers f{"mul_hi", {a, b}};
  if (f.bits < 32) return f.result(f[0].to(f.wider()) * f[1].to(f.wider()) >> f.bits);
  const Term upper = Term{Opcode::mul_hi, {f.bits_of(f[0]), f.bits_of(f[1])}}.to(f.type);
  if (is_unsigned(f.type)) return f.value(upper);
  // Read without its sign, a negative factor has added the other to the upper half.
  return f.value(upper - ((f[0] >> (f.bits - 1)) & f[1]) - ((f[1] >> (f.bits - 1)) & f[0]));
}

Value mul_wide(const Operand& a, const Operand& b) {
  const OfIntegers f{"mul_wide", {a, b}};
  if (f.bits == 64)
    f.emit.refuse("no type is wider than {}; mul_hi gives the upper half", name_of(f.type));
  return f.value(f[0].to(f.wider()) * f[1].to(f.wider()));
}

Value add_sat(const Operand& a, const Operand& b) {
  const OfIntegers f{"add_sat", {a, b}};
  if (is_unsigned(f.type)) return f.value(f[0] + min(f[1], ~f[0]));
  const Term sum = f[0] + f[1];
  return f.value((((sum ^ f[0]) & (sum ^ f[1])) < 0).choose(f.end_toward(f[0]), sum));
}

Value sub_sat(const Operand& a, const Operand& b) {
  const OfIntegers f{"sub_sat", {a, b}};
  if (is_unsigned(f.type)) return f.value(max(f[0], f[1]) - f[1]);
  const Term difference = f[0] - f[1];
  return f.value(
      (((f[0] ^ f[1]) & (f[0] ^ difference)) < 0).choose(f.end_toward(f[0]), difference));
}

Value hadd(const Operand& a, const Operand& b) {
  const OfIntegers f{"hadd", {a, b}};
  return f.value((f[0] & f[1]) + ((f[0] ^ f[1]) >> 1));
}

Value rhadd(const Operand& a, const Operand& b) {
  const OfIntegers f{"rhadd", {a, b}};
  return f.value((f[0] | f[1]) - ((f[0] ^ f[1]) >> 1));
}

Value abs_diff(const Operand& a, const Operand& b) {
  const OfIntegers f{"abs_diff", {a, b}};
  return f.value(f.bits_of(max(f[0], f[1]) - min(f[0], f[1])));
}

}  // namespace tw
