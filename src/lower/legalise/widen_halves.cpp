#include <algorithm>

#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/small_float_casts.hpp"
#include "target/carriers.hpp"

namespace tw::passes {
namespace {

/// Afterwards bf16 and f16 are only moved and reinterpreted, but for casts between f16 and f32
/// and what the target computes natively.
class Widener : public Rewriter {
 public:
  Widener(const Function& from, const Target& target)
      : Rewriter{from}, features_{target::features_of(target)} {}

 private:
  Id rewrite(Id id, Op op) override {
    const bool computes =
        op.code == Opcode::print || (op.category() == Category::elementwise &&
                                     op.code != Opcode::select && op.code != Opcode::bitcast);
    if (!computes || is_native(op)) return keep(id, std::move(op));

    for (Id& operand : op.operands) operand = widen(operand);
    const DataType result = op.type.element;
    if (op.code == Opcode::cast && is_half(result)) {
      return narrow(emit_f32_for_rounding(*this, op.operands[0]), result,
                    op.get<Conversion>().rounding);
    }
    if (op.code == Opcode::cast) return cast(op.operands[0], result, op.get<Conversion>());
    const Id wide = add(std::move(op));
    return is_half(result) ? narrow(wide, result, Rounding::standard) : wide;
  }

  /// Only what OpenCL requires to be correctly rounded, so that the result is the same.
  [[nodiscard]] bool is_native(const Op& op) const {
    const bool is_binary =
        op.code == Opcode::add || op.code == Opcode::sub || op.code == Opcode::mul;
    if ((is_binary || op.code == Opcode::fma) && is_half(op.type.element) &&
        target::packs_halves(features_, op.type.shape))
      return true;
    const bool is_exact = is_binary || op.code == Opcode::neg || op.is(Flag::comparison);
    return features_.computes_in_f16 && is_exact && element(op.operands[0]) == f16;
  }

  Id word(Opcode code, Id a, std::uint32_t b) { return add(code, {a, constant(b)}); }

  Id widen(Id value) {
    if (element(value) == f16) return cast(value, f32);
    if (element(value) != bf16) return value;
    return bitcast(word(Opcode::shl, cast(bitcast(value, u16), u32), 16), f32);
  }

  Id narrow(Id value, DataType half, Rounding rounding) {
    if (half == f16 || target::rounds_in_pairs(features_, type(value).shape, rounding))
      return cast(value, half, {.rounding = rounding});
    const Id bits = bitcast(value, u32);
    const Id rounded = add(Opcode::add, {bits, bf16_carry(bits, rounding)});
    const Id quiet_nan = word(Opcode::bit_or, bits, 0x400000);
    const Id chosen = add(Opcode::select, {add(Opcode::is_nan, {value}), quiet_nan, rounded});
    return bitcast(cast(word(Opcode::shr, chosen, 16), u16), bf16);
  }

  /// What to add to an f32's bits so that dropping the low half rounds as asked.
  Id bf16_carry(Id bits, Rounding rounding) {
    const Id sign = word(Opcode::shr, bits, 31);
    switch (rounding) {
      case Rounding::toward_zero: return constant(0U);
      case Rounding::up: return word(Opcode::mul, word(Opcode::bit_xor, sign, 1), 0xffff);
      case Rounding::down: return word(Opcode::mul, sign, 0xffff);
      default:
        return word(Opcode::add, word(Opcode::bit_and, word(Opcode::shr, bits, 16), 1), 0x7fff);
    }
  }

  target::Features features_;
};

}  // namespace

Function widen_halves(Function function, const Target& target) {
  if (std::ranges::none_of(function.ops, is_half, [](const Op& op) { return op.type.element; }))
    return function;
  return Widener{function, target}.run();
}

}  // namespace tw::passes
