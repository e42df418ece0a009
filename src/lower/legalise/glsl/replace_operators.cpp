#include "analysis/index_ranges.hpp"
#include "ir/term.hpp"
#include "lower/legalise/glsl/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

class OperatorReplacer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    const std::optional<Term> formula =
        op.category() == Category::elementwise ? formula_for(op) : std::nullopt;
    return formula ? named(formula->emit(*this), op.name) : keep(id, std::move(op));
  }

  [[nodiscard]] std::optional<Term> formula_for(const Op& op) {
    const DataType type = op.type.element;
    const Term a = Term::of(op.operands.front());
    const Term b = Term::of(op.operands.back());
    if (type == boolean && op.type.is_tile()) {
      if (op.code == Opcode::bit_and) return a.choose(b, false);
      if (op.code == Opcode::bit_or) return a.choose(true, b);
      if (op.code == Opcode::bit_xor) return a != b;
    }
    const bool divides = op.code == Opcode::div || op.code == Opcode::rem;
    if (!divides || !is_signed_integer(type) ||
        (!may_be_negative(op.operands[0]) && !may_be_negative(op.operands[1]))) {
      return std::nullopt;
    }
    // The least integer is its own magnitude, and right when it is read without a sign.
    const Term magnitude = Term{op.code, {abs(a).to(u32), abs(b).to(u32)}}.to(i32).to(type);
    return ((op.code == Opcode::div ? a ^ b : a) < 0).choose(-magnitude, magnitude);
  }

  [[nodiscard]] bool may_be_negative(Id value) { return ranges_[value].low < 0; }

  IndexRanges ranges_{function()};
};

}  // namespace

Function replace_operators(const Function& function, const Target& /*target*/) {
  return OperatorReplacer{function}.run();
}

}  // namespace tw::passes
