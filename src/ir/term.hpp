#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "ir/builder.hpp"

namespace tw::ir {

/// An element-wise formula that reads as one. A C++ number takes the type of the term beside it.
///
/// C++ evaluates operands in any order, and generated text must not depend on the host's compiler.
/// So operators only record, and `emit` adds the operations, each once and from left to right.
class Term {
 public:
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Term(Number number) : node_{std::make_shared<Node>(Node{.number = Scalar{number}})} {}
  /// `type` is that of a cast's result.
  Term(Opcode code, std::vector<Term> operands, DataType type = boolean)
      : node_{std::make_shared<Node>(Node{code, std::move(operands), type})} {}
  /// A value that the builder has already.
  [[nodiscard]] static Term of(Id value);

  Id emit(Builder& builder) const;

  [[nodiscard]] Term to(DataType type) const { return {Opcode::cast, {*this}, type}; }
  [[nodiscard]] Term as(DataType type) const { return {Opcode::bitcast, {*this}, type}; }
  /// Any function of one operand.
  [[nodiscard]] Term then(Opcode code) const { return {code, {*this}}; }
  /// Of a bool. If both are numbers, they keep their C++ type.
  [[nodiscard]] Term choose(const Term& if_true, const Term& if_false) const {
    return {Opcode::select, {*this, if_true, if_false}};
  }

  friend Term operator-(const Term& a) { return {Opcode::neg, {a}}; }
  friend Term operator~(const Term& a) { return {Opcode::bit_not, {a}}; }
  friend Term operator+(const Term& a, const Term& b) { return {Opcode::add, {a, b}}; }
  friend Term operator-(const Term& a, const Term& b) { return {Opcode::sub, {a, b}}; }
  friend Term operator*(const Term& a, const Term& b) { return {Opcode::mul, {a, b}}; }
  friend Term operator/(const Term& a, const Term& b) { return {Opcode::div, {a, b}}; }
  friend Term operator%(const Term& a, const Term& b) { return {Opcode::rem, {a, b}}; }
  friend Term operator&(const Term& a, const Term& b) { return {Opcode::bit_and, {a, b}}; }
  friend Term operator|(const Term& a, const Term& b) { return {Opcode::bit_or, {a, b}}; }
  friend Term operator^(const Term& a, const Term& b) { return {Opcode::bit_xor, {a, b}}; }
  friend Term operator<<(const Term& a, const Term& b) { return {Opcode::shl, {a, b}}; }
  friend Term operator>>(const Term& a, const Term& b) { return {Opcode::shr, {a, b}}; }
  friend Term operator==(const Term& a, const Term& b) { return {Opcode::eq, {a, b}}; }
  friend Term operator!=(const Term& a, const Term& b) { return {Opcode::ne, {a, b}}; }
  friend Term operator<(const Term& a, const Term& b) { return {Opcode::lt, {a, b}}; }
  friend Term operator<=(const Term& a, const Term& b) { return {Opcode::le, {a, b}}; }
  friend Term operator>(const Term& a, const Term& b) { return {Opcode::gt, {a, b}}; }
  friend Term operator>=(const Term& a, const Term& b) { return {Opcode::ge, {a, b}}; }
  friend Term abs(const Term& a) { return {Opcode::abs, {a}}; }
  friend Term floor(const Term& a) { return {Opcode::floor, {a}}; }
  friend Term rint(const Term& a) { return {Opcode::rint, {a}}; }
  friend Term sqrt(const Term& a) { return {Opcode::sqrt, {a}}; }
  friend Term min(const Term& a, const Term& b) { return {Opcode::min, {a, b}}; }
  friend Term max(const Term& a, const Term& b) { return {Opcode::max, {a, b}}; }

 private:
  struct Node {
    Opcode code = Opcode::constant;
    std::vector<Term> operands{};
    DataType type = boolean;
    std::optional<Scalar> number{};
    Id value = ir::no_id;  ///< Once it has been emitted.
  };

  std::shared_ptr<Node> node_;
};

/// From the lowest power up.
[[nodiscard]] Term polynomial(const Term& x, std::initializer_list<double> coefficients);
/// The first with the sign of the second. Both are floats of `type`.
[[nodiscard]] Term copy_sign(const Term& magnitude, const Term& sign, DataType type = f32);
/// The upper half of the product of two unsigned integers of so many bits.
[[nodiscard]] Term upper_product(const Term& a, const Term& b, int bits = 32);
/// The sine of `x` half turns.
[[nodiscard]] Term sin_pi(const Term& x);

}  // namespace tw::ir
