#include "print/c_family.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tw::print {

using ir::Opcode;

std::string_view symbol_of(Opcode code, bool is_logic) {
  switch (code) {
    case Opcode::neg:
    case Opcode::sub: return "-";
    case Opcode::add: return "+";
    case Opcode::mul: return "*";
    case Opcode::div: return "/";
    case Opcode::rem: return "%";
    case Opcode::bit_not: return is_logic ? "!" : "~";
    case Opcode::bit_and: return is_logic ? "&&" : "&";
    case Opcode::bit_or: return is_logic ? "||" : "|";
    case Opcode::bit_xor: return is_logic ? "!=" : "^";
    case Opcode::shl: return "<<";
    case Opcode::shr: return ">>";
    case Opcode::eq: return "==";
    case Opcode::ne: return "!=";
    case Opcode::lt: return "<";
    case Opcode::le: return "<=";
    case Opcode::gt: return ">";
    case Opcode::ge: return ">=";
    default: return {};
  }
}

Expression apply_operator(std::string_view symbol, const Operands& operands) {
  return operands.size() == 1 ? prefix(symbol, operands[0])
                              : infix(operands[0], symbol, operands[1]);
}

int width_of(const ir::Type& type) { return static_cast<int>(element_count(type.shape)); }

std::string digits_of(int width) { return width > 1 ? fmt::format("{}", width) : ""; }

Operands splat_all(const Dialect& dialect, const ir::Function& function, const ir::Op& op,
                   Operands operands) {
  for (std::size_t position = 0; position < operands.size(); ++position) {
    operands[position] =
        dialect.splat(operands[position], function.type(op.operands[position]), op.type.shape);
  }
  return operands;
}

Expression subscript(const Operands& operands) {
  return {fmt::format("{}[{}]", operands[0].text, operands[1].text)};
}

Expression component_of(const Expression& vector, int component) {
  return {vector.within(Binding::primary) + "." + std::string_view{"xyzw"}.at(component)};
}

std::string table(const std::vector<Scalar>& values,
                  const std::function<std::string(Scalar)>& spell) {
  constexpr std::size_t entries_per_line = 8;
  std::string text;
  for (std::size_t position = 0; position < values.size(); ++position) {
    if (position > 0) text += ",";
    text += (position % entries_per_line == 0 ? "\n    " : " ") + spell(values[position]);
  }
  return text + "\n";
}

std::string members(const Interface& interface, const std::function<std::string(DataType)>& spell) {
  std::string text = "{\n";
  for (const Resource& scalar : interface.scalars)
    text += fmt::format("  {} {};\n", spell(scalar.type), scalar.name);
  return text + "}";
}

std::string parameter_list(const std::vector<std::string>& parameters) {
  return parameters.empty() ? "()" : fmt::format("(\n    {})", fmt::join(parameters, ",\n    "));
}

bool is_listed(std::string_view list, std::string_view name) {
  return list.find(" " + std::string{name} + " ") != std::string_view::npos;
}

bool is_listed_type(std::string_view list, std::string_view name) {
  return is_listed(list, name.substr(0, name.find_first_of("0123456789")));
}

bool is_reserved_everywhere(std::string_view name) {
  constexpr std::string_view keywords =
      " alignas alignof asm auto break case const continue default defined do else enum extern "
      "false"
      " for goto if inline linux main register restrict return signed sizeof static struct switch"
      " true typedef typeof union unix unsigned void volatile while ";
  constexpr std::string_view types = " bool char double float half int long short uint ";
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const bool may_be_macro = name.size() > 2 && std::ranges::none_of(name, is_lower);
  return may_be_macro || name.starts_with("tw_") || name.ends_with("_t") ||
         is_listed(keywords, name) || is_listed_type(types, name);
}

}  // namespace tw::print
