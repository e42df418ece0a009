#include "ir/host_expression.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

namespace tw::ir {

std::string_view infix_symbol(Opcode code) {
  using enum Opcode;
  constexpr std::array<std::pair<Opcode, std::string_view>, 16> symbols{{
      {add, "+"},
      {sub, "-"},
      {mul, "*"},
      {div, "/"},
      {rem, "%"},
      {bit_and, "&"},
      {bit_or, "|"},
      {bit_xor, "^"},
      {shl, "<<"},
      {shr, ">>"},
      {eq, "=="},
      {ne, "!="},
      {lt, "<"},
      {le, "<="},
      {gt, ">"},
      {ge, ">="},
  }};
  for (const auto& [opcode, symbol] : symbols) {
    if (opcode == code) return symbol;
  }
  return {};
}

namespace {

/// The text of `op`, given that of each operation before it.
std::string text_of(const Op& op, const std::vector<Op>& ops, const std::vector<std::string>& texts,
                    const Signature& signature) {
  std::vector<std::string> parts;
  const std::string_view symbol = infix_symbol(op.code);
  const bool is_operator = !symbol.empty() || op.code == Opcode::neg || op.code == Opcode::bit_not;
  for (const Id id : op.operands) {
    const bool is_loose = !infix_symbol(ops[id].code).empty() &&
                          !(op.is(Flag::comparison) && ops[id].is(Flag::arithmetic_operator));
    parts.push_back(is_operator && is_loose ? "(" + texts[id] + ")" : texts[id]);
  }
  if (!symbol.empty()) return fmt::format("{} {} {}", parts[0], symbol, parts[1]);
  switch (op.code) {
    case Opcode::argument: return signature.arguments[op.position()].name;
    case Opcode::constant: return to_string(op.get<Constant>().values.front());
    case Opcode::size: return fmt::format("{}.dim({})", parts[0], op.axis());
    case Opcode::stride: return fmt::format("{}.stride({})", parts[0], op.axis());
    case Opcode::offset: return parts[0] + ".offset()";
    case Opcode::neg: return "-" + parts[0];
    case Opcode::bit_not: return (op.type.element == boolean ? "!" : "~") + parts[0];
    case Opcode::cast:
    case Opcode::bitcast: parts.emplace_back(name_of(op.type.element)); [[fallthrough]];
    default: return fmt::format("{}({})", info(op.code).name, fmt::join(parts, ", "));
  }
}

}  // namespace

std::vector<std::string> spell_each(const HostExpression& expression, const Signature& signature) {
  const std::vector<Op>& ops = expression.ops;
  // Shared operands would double the text at each step. The hash tells shortened texts apart.
  constexpr std::size_t longest = 400;
  std::vector<std::string> texts;
  for (const Op& op : ops) {
    std::string text = text_of(op, ops, texts, signature);
    if (text.size() > longest)
      text = fmt::format("{}...{:x}", text.substr(0, longest), std::hash<std::string>{}(text));
    texts.push_back(std::move(text));
  }
  return texts;
}

std::string spell(const HostExpression& expression, const Signature& signature) {
  return spell_each(expression, signature).back();
}

}  // namespace tw::ir
