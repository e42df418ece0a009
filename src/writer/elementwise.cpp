#include <numbers>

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

/// Writes a formula of one float. Halves are computed in f32, so that they are rounded only once.
class Formula {
 public:
  Formula(std::string_view name, const Operand& argument)
      : emit_{name, {argument}}, x_{emit_.use(argument)}, type_{emit_.element(x_)} {
    if (!is_float(type_) || is_low_bit(type_))
      emit_.refuse("it takes floats, not {}", name_of(type_));
    x_ = emit_.builder().cast(x_, accumulator_of(type_));
  }

  [[nodiscard]] Id x() const { return x_; }
  [[nodiscard]] DataType type() const { return emit_.element(x_); }
  [[nodiscard]] Id number(double value) const { return emit_.constant(type(), value); }
  [[nodiscard]] Id operator()(Opcode code, std::vector<Id> operands) const {
    return emit_.apply(code, std::move(operands));
  }
  [[nodiscard]] Value result(Id id) const { return emit_.value(emit_.builder().cast(id, type_)); }

 private:
  Emitter emit_;
  Id x_;
  DataType type_;
};

/// x * Phi(x) is max(x, 0) - |x| * Phi(-|x|). The logarithm of that tail of the normal distribution
/// is smooth, so a minimax polynomial gives GELU within 2.4e-7 |x|: as good as by erf, which costs
/// three times as much and branches.
Id gelu_in_f32(const Formula& f) {
  const Id distance = f(Opcode::min, {f(Opcode::abs, {f.x()}), f.number(8)});
  Id log_tail = f.number(2.38616194e-05);
  for (const double coefficient :
       {-0.000689341163, 0.00782350264, -0.0530276634, -0.459041506, -1.15112185, -1.0}) {
    log_tail = f(Opcode::add, {f(Opcode::mul, {log_tail, distance}), f.number(coefficient)});
  }
  // Not `max`, which would lose a NaN.
  const Id ramp = f(Opcode::select, {f(Opcode::lt, {f.x(), f.number(0)}), f.number(0), f.x()});
  return f(Opcode::sub, {ramp, f(Opcode::mul, {distance, f(Opcode::exp2, {log_tail})})});
}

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

Value fma(const Operand& a, const Operand& b, const Operand& c) {
  return elementwise(Opcode::fma, {a, b, c});
}
Value pow(const Operand& base, const Operand& exponent) {
  return elementwise(Opcode::pow, {base, exponent});
}
Value exp(const Operand& x) { return elementwise(Opcode::exp, {x}); }
Value exp2(const Operand& x) { return elementwise(Opcode::exp2, {x}); }
Value log(const Operand& x) { return elementwise(Opcode::log, {x}); }
Value log2(const Operand& x) { return elementwise(Opcode::log2, {x}); }
Value sqrt(const Operand& x) { return elementwise(Opcode::sqrt, {x}); }
Value rsqrt(const Operand& x) { return elementwise(Opcode::rsqrt, {x}); }
Value sin(const Operand& x) { return elementwise(Opcode::sin, {x}); }
Value cos(const Operand& x) { return elementwise(Opcode::cos, {x}); }
Value tanh(const Operand& x) { return elementwise(Opcode::tanh, {x}); }
Value erf(const Operand& x) { return elementwise(Opcode::erf, {x}); }
Value floor(const Operand& x) { return elementwise(Opcode::floor, {x}); }
Value ceil(const Operand& x) { return elementwise(Opcode::ceil, {x}); }
Value round(const Operand& x) { return elementwise(Opcode::round, {x}); }
Value isnan(const Operand& x) { return elementwise(Opcode::is_nan, {x}); }

Value sigmoid(const Operand& x) {
  const Formula f{"sigmoid", x};
  const Id one = f.number(1);
  const Id decay = f(Opcode::exp, {f(Opcode::neg, {f.x()})});
  return f.result(f(Opcode::div, {one, f(Opcode::add, {one, decay})}));
}

// Both forms of GELU are x times a weight that is zero far to the left. Bounding x there keeps
// -inf from making a NaN, and a NaN still comes through by way of the weight.

Value gelu(const Operand& x) {
  const Formula f{"gelu", x};
  if (f.type() == f32) return f.result(gelu_in_f32(f));
  const Id error = f(Opcode::erf, {f(Opcode::mul, {f.x(), f.number(std::numbers::sqrt2 / 2)})});
  const Id half = f.number(0.5);
  const Id weight = f(Opcode::add, {f(Opcode::mul, {error, half}), half});
  return f.result(f(Opcode::mul, {f(Opcode::max, {f.x(), f.number(-10)}), weight}));
}

Value gelu_tanh(const Operand& x) {
  // (1 + tanh(u)) / 2 is 1 / (1 + exp(-2u)), which is cheaper and does not cancel.
  constexpr double linear = -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double cubic = 0.044715 * linear;
  const Formula f{"gelu_tanh", x};
  const Id square = f(Opcode::mul, {f.x(), f.x()});
  const Id slope = f(Opcode::add, {f(Opcode::mul, {square, f.number(cubic)}), f.number(linear)});
  const Id decay = f(Opcode::exp, {f(Opcode::mul, {f.x(), slope})});
  const Id bounded = f(Opcode::max, {f.x(), f.number(-30)});
  return f.result(f(Opcode::div, {bounded, f(Opcode::add, {f.number(1), decay})}));
}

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
