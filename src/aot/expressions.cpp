#include "aot/expressions.hpp"

#include <fmt/format.h>

#include <vector>

#include "ir/host_expression.hpp"
#include "support/diagnostics.hpp"
#include "support/scalars.hpp"
#include "support/types.hpp"

namespace tw::aot {
namespace {

using ir::Opcode;

/// Writes one operation of a host expression. Its operands are the variables t0, t1...
class OperationSpeller {
 public:
  OperationSpeller(const ir::Op& op, const std::vector<ir::Op>& ops) : op_{op}, ops_{ops} {}

  [[nodiscard]] std::string spell() const {
    switch (op_.code) {
      case Opcode::argument: return fmt::format("v[{}].bits", op_.position());
      case Opcode::constant: return c_bits(op_.get<ir::Constant>().values.front());
      case Opcode::size: return fmt::format("{}.shape[{}]", tensor(), op_.axis());
      case Opcode::stride: return fmt::format("{}.strides[{}]", tensor(), op_.axis());
      case Opcode::offset: return tensor() + ".offset";
      case Opcode::select: return fmt::format("{} ? {} : {}", bits(0), bits(1), bits(2));
      case Opcode::bitcast: return wrapped(bits(0));
      case Opcode::cast: return cast();
      case Opcode::is_nan: return fmt::format("!({0} <= 0 || {0} > 0)", number(0));
      default:
        if (op_.is(ir::Flag::comparison)) return infix(number(0), number(1));
        return is_float(result()) ? of_floats() : of_integers();
    }
  }

 private:
  [[nodiscard]] DataType result() const { return op_.type.element; }
  [[nodiscard]] DataType source() const { return ops_[op_.operands[0]].type.element; }
  [[nodiscard]] std::string tensor() const {
    return fmt::format("v[{}]", ops_[op_.operands[0]].position());
  }
  [[nodiscard]] std::string bits(int operand) const {
    return fmt::format("t{}", op_.operands[operand]);
  }
  [[nodiscard]] std::string word(int operand) const { return "(uint64_t)" + bits(operand); }

  /// An operand in a C type that orders as its own does.
  [[nodiscard]] std::string number(int operand) const {
    if (is_low_bit(source())) refuse();
    if (is_float(source())) return fmt::format("tw_{}({})", name_of(source()), bits(operand));
    return source() == u64 ? word(operand) : bits(operand);
  }

  [[nodiscard]] std::string infix(const std::string& a, const std::string& b) const {
    if (ir::infix_symbol(op_.code).empty()) refuse();
    return fmt::format("{} {} {}", a, ir::infix_symbol(op_.code), b);
  }

  [[nodiscard]] std::string wrapped(const std::string& text) const {
    if (is_low_bit(result())) refuse();
    if (result() == boolean) return fmt::format("(int64_t)(({}) & 1)", text);
    return fmt::format("(int64_t)({}int{}_t)({})", is_signed_integer(result()) ? "" : "u",
                       bit_width_of(result()), text);
  }

  [[nodiscard]] std::string rounded(const std::string& text) const {
    if (result() != f32 && result() != f64) refuse();
    return fmt::format("tw_bits_of_{}(({})({}))", name_of(result()),
                       result() == f32 ? "float" : "double", text);
  }

  [[nodiscard]] std::string cast() const {
    const Conversion how = op_.get<Conversion>();
    if (result() == boolean) return number(0) + " != 0";
    if (!is_float(source()) && !is_float(result()) && !how.saturate) return wrapped(number(0));
    if (how.rounding != Rounding::standard) refuse();
    if (is_float(result())) return rounded(number(0));
    if (result() == u64 || source() == u64) refuse();
    const std::string low = c_bits(lowest_of(result()));
    const std::string high = c_bits(highest_of(result()));
    if (is_float(source())) return fmt::format("tw_truncate({}, {}, {})", number(0), low, high);
    return fmt::format("{0} <= {1} ? {1} : {0} >= {2} ? {2} : {0}", bits(0), low, high);
  }

  [[nodiscard]] std::string of_floats() const {
    const std::string sign = fmt::format("((uint64_t)1 << {})", bit_width_of(result()) - 1);
    if (op_.code == Opcode::neg) return wrapped(word(0) + " ^ " + sign);
    if (op_.code == Opcode::abs) return wrapped(word(0) + " & ~" + sign);
    if (op_.code == Opcode::rem || op_.operands.size() != 2) refuse();
    return rounded(infix(number(0), number(1)));
  }

  [[nodiscard]] std::string of_integers() const {
    const auto quotient = [&] {
      return fmt::format("tw_{}quotient({}, {})", result() == u64 ? "unsigned_" : "", bits(0),
                         bits(1));
    };
    const auto count = [&] {
      return fmt::format("({} & {})", bits(1), bit_width_of(result()) - 1);
    };
    switch (op_.code) {
      case Opcode::neg: return wrapped("0 - " + word(0));
      case Opcode::abs:
        return result() == u64 ? bits(0)
                               : wrapped(fmt::format("{0} < 0 ? 0 - {1} : {1}", bits(0), word(0)));
      case Opcode::bit_not: return wrapped("~" + word(0));
      case Opcode::div: return wrapped(quotient());
      case Opcode::rem:
        return wrapped(fmt::format("{} - (uint64_t){} * {}", word(0), quotient(), word(1)));
      case Opcode::shl: return wrapped(infix(word(0), count()));
      case Opcode::shr: return wrapped(infix(number(0), count()));
      case Opcode::min:
      case Opcode::max:
        return fmt::format("{} {} {} ? {} : {}", number(0), op_.code == Opcode::min ? '<' : '>',
                           number(1), bits(0), bits(1));
      default: return wrapped(infix(word(0), word(1)));
    }
  }

  [[noreturn]] void refuse() const {
    fail(op_.location,
         "this {} of {} is worked out before the launch, which generated C cannot do; pass its "
         "result as an argument",
         ir::info(op_.code).name, name_of(source()));
  }

  const ir::Op& op_;
  const std::vector<ir::Op>& ops_;
};

}  // namespace

std::string c_bits(Scalar value) {
  return c_integer(is_signed_integer(value.type()) ? as_int(value)
                                                   : static_cast<std::int64_t>(value.bits()));
}

std::string define_expression(CFile& file, const ir::HostExpression& expression) {
  const std::vector<ir::Op>& ops = expression.ops;
  std::string body = "  (void)v;\n";
  for (std::size_t id = 0; id < ops.size(); ++id) {
    if (ops[id].type.is_scalar())
      body +=
          fmt::format("  const int64_t t{} = {};\n", id, OperationSpeller{ops[id], ops}.spell());
  }
  return file.define(
      "expression", "int64_t",
      fmt::format("(const tw_value* v) {{\n{}  return t{};\n}}", body, ops.size() - 1));
}

}  // namespace tw::aot
