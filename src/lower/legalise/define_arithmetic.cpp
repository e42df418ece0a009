#include "analysis/index_ranges.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

/// Past this tanh is 1 in every float type, and some drivers overflow on their way there.
constexpr int tanh_saturation = 20;

/// In PoCL one huge component spoils the sine, cosine and tangent of the small ones beside it. With
/// AVX-512 the remainder of a vector of f64 is inexact, and a component of 0, infinity or NaN
/// spoils its powers.
bool is_wrong_on_vectors(const Op& op) {
  if (!op.type.is_tile()) return false;
  if (op.code == Opcode::sin || op.code == Opcode::cos || op.code == Opcode::tan) return true;
  return op.type.element == f64 && (op.code == Opcode::rem || op.code == Opcode::pow);
}

class Definer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (op.category() != Category::elementwise) return keep(id, std::move(op));
    if (op.code == Opcode::cast) return define_cast(std::move(op));
    const Id x = op.operands[0];
    if (op.code == Opcode::tanh) op.operands[0] = saturate(x);
    if (is_wrong_on_vectors(op)) return by_components(*this, op);
    if (!is_integer(op.type.element)) return add(std::move(op));

    switch (op.code) {
      case Opcode::shl:
      case Opcode::shr: return shift(std::move(op));
      case Opcode::neg:
      case Opcode::add:
      case Opcode::sub:
      case Opcode::mul: return named(wrapping(op.code, op.operands), op.name);
      case Opcode::abs:
        if (is_unsigned(element(x))) return x;
        return add(Opcode::select,
                   {add(Opcode::lt, {x, like(x, 0)}), wrapping(Opcode::neg, {x}), x});
      case Opcode::rem:
        if (may_be_negative(x) || may_be_negative(op.operands[1])) return remainder_by_division(op);
        [[fallthrough]];
      case Opcode::div: return divide(op);
      default: return add(std::move(op));
    }
  }

  Id like(Id value, int number) { return constant(element(value), number); }

  Id shift(Op op) {
    const Id x = op.operands[0];
    const Id count = add(Opcode::bit_and, {op.operands[1], like(x, bit_width_of(element(x)) - 1)});
    op.operands[1] = count;
    // An index shifts as 64 bits do, also where a promise has made it narrower.
    const int last_bit = static_cast<int>(8 * bytes_of(source, element(x))) - 1;
    const bool may_pass_width = element(x) == index && ranges_[count].high > last_bit;
    if (may_pass_width) op.operands[1] = add(Opcode::min, {count, like(x, last_bit)});
    if (op.code == Opcode::shr) return add(std::move(op));
    const Id shifted = wrapping(op.code, op.operands);
    if (!may_pass_width) return shifted;
    return add(Opcode::select, {add(Opcode::eq, {count, op.operands[1]}), shifted, like(x, 0)});
  }

  /// C has no conversions for vectors of bool.
  Id define_cast(Op op) {
    const Id x = op.operands[0];
    const DataType to = op.type.element;
    if (element(x) == to) return x;
    if (to == boolean) return add(Opcode::ne, {x, like(x, 0)});
    if (element(x) == boolean) return add(Opcode::select, {x, constant(to, 1), constant(to, 0)});
    if (is_float(element(x)) && is_integer(to)) {
      // NVIDIA's driver turns a NaN into the least integer.
      op.operands[0] = add(Opcode::select, {add(Opcode::is_nan, {x}), like(x, 0), x});
    } else if (is_signed_integer(element(x)) && is_unsigned(to) && op.get<Conversion>().saturate) {
      // It also merges a negation into this conversion, where the least integer does not wrap.
      op.operands[0] = add(Opcode::max, {x, like(x, 0)});
      if (size_of(to) >= size_of(element(x))) return cast(op.operands[0], to);
    }
    return add(std::move(op));
  }

  /// With comparisons, since `min` and `max` would lose a NaN.
  Id saturate(Id x) {
    const Id high = like(x, tanh_saturation);
    const Id low = like(x, -tanh_saturation);
    const Id not_above = add(Opcode::select, {add(Opcode::gt, {x, high}), high, x});
    return add(Opcode::select, {add(Opcode::lt, {x, low}), low, not_above});
  }

  /// Only unsigned arithmetic wraps in C. An index never needs to.
  Id wrapping(Opcode code, std::vector<Id> operands) {
    const DataType original = element(operands[0]);
    if (original == index) return add(code, std::move(operands));
    // C promotes 16 bits to a signed int, which their product can overflow.
    const bool outgrows_int = code == Opcode::mul && size_of(original) == 2;
    for (Id& operand : operands) {
      operand =
          outgrows_int ? cast(operand, u32) : bitcast(operand, unsigned_of_size(size_of(original)));
    }
    const Id result = add(code, std::move(operands));
    return outgrows_int ? cast(result, original) : bitcast(result, original);
  }

  [[nodiscard]] bool is_safe_divisor(Id divisor) {
    const auto value = splat_of((*this)[divisor]);
    return value ? as_int(*value) != 0 && as_int(*value) != -1 : ranges_[divisor].low > 0;
  }

  [[nodiscard]] bool may_be_negative(Id value) {
    return is_signed_integer(element(value)) && ranges_[value].low < 0;
  }

  /// Mesa gives a remainder the divisor's sign.
  Id remainder_by_division(Op op) {
    op.code = Opcode::div;
    return wrapping(Opcode::sub,
                    {op.operands[0], wrapping(Opcode::mul, {divide(op), op.operands[1]})});
  }

  /// Dividing by 0 traps, and so does dividing the least integer by -1.
  Id divide(const Op& op) {
    const Id x = op.operands[0];
    const Id y = op.operands[1];
    if (is_safe_divisor(y)) return add(op);
    const Id by_zero = add(Opcode::eq, {y, like(y, 0)});
    const Id by_minus_one =
        is_unsigned(element(y)) ? constant(false) : add(Opcode::eq, {y, like(y, -1)});
    const Id safe =
        add(Opcode::select, {add(Opcode::bit_or, {by_zero, by_minus_one}), like(y, 1), y});
    const Id plain = add(op.code, {x, safe});
    if (op.code == Opcode::rem) return add(Opcode::select, {by_zero, x, plain});
    const Id quotient = add(Opcode::select, {by_minus_one, wrapping(Opcode::neg, {x}), plain});
    return add(Opcode::select, {by_zero, like(x, 0), quotient});
  }

  IndexRanges ranges_{function()};
};

}  // namespace

Function define_arithmetic(const Function& function, const Target& /*target*/) {
  return Definer{function}.run();
}

}  // namespace tw::passes
