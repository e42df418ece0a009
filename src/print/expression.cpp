#include "print/expression.hpp"

#include <fmt/format.h>

#include "support/scalars.hpp"
#include "support/types.hpp"

namespace tw::print {
namespace {

Binding binding_of(std::string_view symbol) {
  if (symbol == "*" || symbol == "/" || symbol == "%") return Binding::multiplicative;
  if (symbol == "+" || symbol == "-") return Binding::additive;
  if (symbol == "&&") return Binding::logical_and;
  if (symbol == "||") return Binding::logical_or;
  const bool is_bitwise =
      symbol == "&" || symbol == "|" || symbol == "^" || symbol == "<<" || symbol == ">>";
  return is_bitwise ? Binding::bitwise : Binding::comparison;
}

Binding tighter(Binding binding) { return static_cast<Binding>(static_cast<int>(binding) + 1); }

}  // namespace

std::string Expression::within(Binding context) const {
  return binding >= context ? text : "(" + text + ")";
}

Expression prefix(std::string_view symbol, const Expression& operand) {
  const bool would_fuse = symbol == "-" && operand.text.starts_with('-');
  return {std::string{symbol} + operand.within(would_fuse ? Binding::primary : Binding::unary),
          Binding::unary};
}

Expression infix(const Expression& a, std::string_view symbol, const Expression& b) {
  const Binding binding = binding_of(symbol);
  Binding left = binding;
  Binding right = tighter(binding);
  if (binding == Binding::bitwise) left = right = Binding::unary;
  if (binding == Binding::comparison) left = right;
  if (binding == Binding::logical_and || binding == Binding::logical_or) {
    left = a.binding == binding ? binding : Binding::comparison;
    right = b.binding == binding ? binding : Binding::comparison;
  }
  return {fmt::format("{} {} {}", a.within(left), symbol, b.within(right)), binding};
}

Expression conditional(const Expression& condition, const Expression& a, const Expression& b) {
  const Binding part = Binding::logical_or;
  return {fmt::format("{} ? {} : {}", condition.within(part), a.within(part), b.within(part)),
          Binding::conditional};
}

Expression call(std::string_view function, const std::vector<Expression>& arguments) {
  std::string text = std::string{function} + "(";
  for (const Expression& argument : arguments) {
    if (&argument != &arguments.front()) text += ", ";
    text += argument.text;
  }
  return {text + ")"};
}

Expression decimal(Scalar value, std::string_view suffix) {
  std::string text = to_string(value);
  if (is_float(value.type()) && text.find_first_of(".e") == std::string::npos) text += ".0";
  const Binding binding = text.starts_with('-') ? Binding::unary : Binding::primary;
  return {text.append(suffix), binding};
}

std::string escape_for_format(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter == '%') {
      escaped += "%c";
    } else if (letter == '"' || letter == '\\' ||
               letter == '?') {  // Two of the last make a trigraph.
      escaped += {'\\', letter};
    } else if (letter == '\n') {
      escaped += "\\n";
    } else if (code < ' ' || code > '~') {
      escaped += fmt::format("\\{:03o}", code);
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

std::vector<std::string> comment_lines(std::string_view text) {
  std::vector<std::string> lines(1);
  for (const char letter : text) {
    if (letter == '\n') {
      lines.emplace_back();
    } else {
      lines.back() += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  for (std::string& line : lines) {
    line.erase(line.find_last_not_of(' ') + 1);
    // A last backslash, or its trigraph, would make the next line a part of the comment.
    if (line.ends_with('\\') || line.ends_with("?\?/")) line += " .";
  }
  return lines;
}

}  // namespace tw::print
