#include "ir/term.hpp"
#include "lower/legalise/glsl/passes.hpp"
#include "lower/rewriter.hpp"
#include "target/carriers.hpp"

namespace tw::passes {
namespace {

bool is_narrow_integer(DataType type) { return is_integer(type) && size_of(type) < 4; }

bool holds_all_of(DataType wide, DataType narrow) {
  return is_narrow_integer(narrow) && as_int(lowest_of(wide)) <= as_int(lowest_of(narrow)) &&
         as_int(highest_of(wide)) >= as_int(highest_of(narrow));
}

bool may_overflow(Opcode code) {
  return code == Opcode::neg || code == Opcode::abs || code == Opcode::add || code == Opcode::sub ||
         code == Opcode::mul || code == Opcode::div || code == Opcode::shl ||
         code == Opcode::bit_not;
}

/// Afterwards a narrow integer is only moved, cast to its word, or made from a word whose value it
/// can hold. A half is reinterpreted as u16 alone.
class IntegerWidener : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (op.category() != Category::elementwise || op.code == Opcode::select)
      return keep(id, std::move(op));
    const Id x = op.operands[0];
    const DataType result = op.type.element;
    if (op.code == Opcode::cast) return named_like(op, convert_to(x, result));
    if (op.code == Opcode::bitcast && size_of(result) < 4) {
      const Id from = is_half(element(x)) ? bitcast(x, u16) : x;
      return named_like(op, bitcast(convert_to(from, is_half(result) ? u16 : result), result));
    }
    if (!is_narrow_integer(element(x))) return add(std::move(op));

    for (Id& operand : op.operands) operand = widen(operand);
    const Id wide = add(op.code, op.operands);
    return named_like(op, cast(may_overflow(op.code) ? wrap(wide, result) : wide, result));
  }

  Id named_like(const Op& op, Id value) { return op.name.empty() ? value : named(value, op.name); }

  Id widen(Id value) {
    if (!is_narrow_integer(element(value))) return value;
    const Op& op = (*this)[value];
    return op.code == Opcode::cast ? op.operands[0] : cast(value, target::word_of(element(value)));
  }

  /// A float has been clamped to the range of `to`.
  Id convert_to(Id value, DataType to) {
    const DataType from = element(value);
    if (from == to) return value;
    if (!is_narrow_integer(to)) return cast(widen(value), to);
    const Id word = cast(widen(value), target::word_of(to));
    return cast(is_float(from) || holds_all_of(to, from) ? word : wrap(word, to), to);
  }

  Id wrap(Id word, DataType narrow) {
    const int spare = 32 - bit_width_of(narrow);
    const Term x = Term::of(word);
    return (is_unsigned(narrow) ? x & (~0U >> spare) : x << spare >> spare).emit(*this);
  }
};

}  // namespace

Function widen_integers(const Function& function, const Target& /*target*/) {
  return IntegerWidener{function}.run();
}

}  // namespace tw::passes
