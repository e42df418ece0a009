#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "ir/builder.hpp"

namespace tw::passes {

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
  Term(ir::Opcode code, std::vector<Term> operands, DataType type = boolean)
      : node_{std::make_shared<Node>(Node{code, std::move(operands), type})} {}
  /// A value that the builder has already.
  [[nodiscard]] static Term of(ir::Id value);

  ir::Id emit(ir::Builder& builder) const;

  [[nodiscard]] Term to(DataType type) const { return {ir::Opcode::cast, {*this}, type}; }
  [[nodiscard]] Term as(DataType type) const { return {ir::Opcode::bitcast, {*this}, type}; }
  /// Of a bool. If both are numbers, they keep their C++ type.
  [[nodiscard]] Term choose(const Term& if_true, const Term& if_false) const {
    return {ir::Opcode::select, {*this, if_true, if_false}};
  }

  friend Term operator-(const Term& a) { return {ir::Opcode::neg, {a}}; }
  friend Term operator~(const Term& a) { return {ir::Opcode::bit_not, {a}}; }
  friend Term operator+(const Term& a, const Term& b) { return {ir::Opcode::add, {a, b}}; }
  friend Term operator-(const Term& a, const Term& b) { return {ir::Opcode::sub, {a, b}}; }
  friend Term operator*(const Term& a, const Term& b) { return {ir::Opcode::mul, {a, b}}; }
  friend Term operator/(const Term& a, const Term& b) { return {ir::Opcode::div, {a, b}}; }
  friend Term operator&(const Term& a, const Term& b) { return {ir::Opcode::bit_and, {a, b}}; }
  friend Term operator|(const Term& a, const Term& b) { return {ir::Opcode::bit_or, {a, b}}; }
  friend Term operator^(const Term& a, const Term& b) { return {ir::Opcode::bit_xor, {a, b}}; }
  friend Term operator<<(const Term& a, const Term& b) { return {ir::Opcode::shl, {a, b}}; }
  friend Term operator>>(const Term& a, const Term& b) { return {ir::Opcode::shr, {a, b}}; }
  friend Term operator==(const Term& a, const Term& b) { return {ir::Opcode::eq, {a, b}}; }
  friend Term operator!=(const Term& a, const Term& b) { return {ir::Opcode::ne, {a, b}}; }
  friend Term operator<(const Term& a, const Term& b) { return {ir::Opcode::lt, {a, b}}; }
  friend Term operator>(const Term& a, const Term& b) { return {ir::Opcode::gt, {a, b}}; }
  friend Term operator>=(const Term& a, const Term& b) { return {ir::Opcode::ge, {a, b}}; }
  friend Term abs(const Term& a) { return {ir::Opcode::abs, {a}}; }
  friend Term floor(const Term& a) { return {ir::Opcode::floor, {a}}; }
  friend Term min(const Term& a, const Term& b) { return {ir::Opcode::min, {a, b}}; }
  friend Term max(const Term& a, const Term& b) { return {ir::Opcode::max, {a, b}}; }

 private:
  struct Node {
    ir::Opcode code = ir::Opcode::constant;
    std::vector<Term> operands{};
    DataType type = boolean;
    std::optional<Scalar> number{};
    ir::Id value = ir::no_id;  ///< Once it has been emitted.
  };

  std::shared_ptr<Node> node_;
};

}  // namespace tw::passes
