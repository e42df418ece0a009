#include <utility>

#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

/// Mesa 22 miscompiles a comparison of an integer that was sign-extended to 64 bits, and crashes on
/// a choice between two i8.
class Avoider : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (op.code == Opcode::cast && extends_sign_to_64_bits(op)) return extend_by_hand(op);
    if (op.code != Opcode::select) return keep(id, std::move(op));
    if (op.type.element == i8) {
      for (const int position : {1, 2}) op.operands[position] = bitcast(op.operands[position], u8);
      return bitcast(add(std::move(op)), i8);
    }
    // A choice between vectors widens its mask to their elements' size.
    const bool widens_mask =
        type(op.operands[0]).is_tile() && bytes_of(source, op.type.element) == 8;
    return widens_mask ? by_components(*this, op) : add(std::move(op));
  }

  [[nodiscard]] bool extends_sign_to_64_bits(const Op& op) const {
    const DataType from = element(op.operands[0]);
    return is_signed_integer(from) && bytes_of(source, from) < 8 && is_integer(op.type.element) &&
           bytes_of(source, op.type.element) == 8;
  }

  Id extend_by_hand(const Op& op) {
    const Id sign = constant(u64, 0x80000000U);
    const Id zero_extended = cast(bitcast(cast(op.operands[0], i32), u32), u64);
    return cast(add(Opcode::sub, {add(Opcode::bit_xor, {zero_extended, sign}), sign}),
                op.type.element);
  }
};

}  // namespace

Function avoid_integer_faults(Function function, const Target& target) {
  return target.faults.integers ? Avoider{function}.run() : std::move(function);
}

}  // namespace tw::passes
