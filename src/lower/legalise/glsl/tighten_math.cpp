#include <cmath>
#include <limits>

#include "lower/legalise/glsl/elementary.hpp"
#include "lower/legalise/glsl/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

/// Halves have been widened, so a float here is an f32 unless it is added or multiplied.
class MathTightener : public Rewriter {
 public:
  MathTightener(const Function& from, const Target& target) : Rewriter{from}, target_{target} {}

 private:
  Id rewrite(Id id, Op op) override {
    if (op.category() == Category::elementwise && element(op.operands[0]) == f32) {
      if (const std::optional<Term> formula = formula_for(op))
        return named(formula->emit(*this), op.name);
    }
    return keep(id, std::move(op));
  }

  [[nodiscard]] std::optional<Term> formula_for(const Op& op) const {
    constexpr float nan = std::numeric_limits<float>::quiet_NaN();
    const Term x = Term::of(op.operands.front());
    const Term y = Term::of(op.operands.back());
    switch (op.code) {
      case Opcode::is_nan: return elementary::is_nan(x);
      case Opcode::round: return elementary::round(x);
      case Opcode::exp: return elementary::exp(x);
      case Opcode::exp2: return elementary::exp2(x);
      case Opcode::log: return elementary::log(x);
      case Opcode::log2: return elementary::log2(x);
      case Opcode::pow: return elementary::pow(x, y);
      case Opcode::tanh: return elementary::tanh(x);
      case Opcode::sin: return elementary::sin(x);
      case Opcode::cos: return elementary::cos(x);
      case Opcode::sqrt: return (x < 0).choose(nan, {op.code, {x}});
      case Opcode::rsqrt: return (x > 0).choose({op.code, {x}}, (x == 0).choose(1 / x, nan));
      case Opcode::min:
      case Opcode::max:
        return Term{op.code, {unless_nan(op.operands[0], y), unless_nan(op.operands[1], x)}};
      case Opcode::lt:
      case Opcode::le:
      case Opcode::gt:
      case Opcode::ge:
        if (!target_.faults.float_algebra) return std::nullopt;
        return and_numbers(Term{op.code, {x, y}}, op.operands);
      case Opcode::fma:
        if (target::features_of(target_).has_single_rounding_fma) return std::nullopt;
        return elementary::fma(x, Term::of(op.operands[1]), y);
      case Opcode::div:
        if (is_modest_constant(op.operands[1])) return std::nullopt;
        return elementary::divide(x, y);
      default: return std::nullopt;
    }
  }

  [[nodiscard]] bool is_modest_constant(Id value) const {
    const std::optional<Scalar> known = splat_of((*this)[value]);
    return known && std::abs(as_double(*known)) <= 0x1p126;
  }

  [[nodiscard]] bool may_be_nan(Id value) const {
    const std::optional<Scalar> known = splat_of((*this)[value]);
    return !known || std::isnan(as_double(*known));
  }

  [[nodiscard]] Term unless_nan(Id value, const Term& otherwise) const {
    const Term x = Term::of(value);
    return may_be_nan(value) ? elementary::is_nan(x).choose(otherwise, x) : x;
  }

  /// A driver may negate a comparison by taking the opposite one, which is false for a NaN too.
  [[nodiscard]] Term and_numbers(Term comparison, const std::vector<Id>& operands) const {
    for (const Id operand : operands) {
      if (may_be_nan(operand)) comparison = comparison & ~elementary::is_nan(Term::of(operand));
    }
    return comparison;
  }

  const Target& target_;
};

}  // namespace

Function tighten_math(const Function& function, const Target& target) {
  return MathTightener{function, target}.run();
}

}  // namespace tw::passes
