#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tilewright/scalar.hpp"

/// Pieces of C-family text.
namespace tw::print {

/// How tightly an expression's outermost operator binds, loosest first.
enum class Binding : std::uint8_t {
  conditional,
  logical_or,
  logical_and,
  bitwise,  ///< Also shifts. People do not know these by heart, so they always get parentheses.
  comparison,
  additive,
  multiplicative,
  unary,
  primary,
};

struct Expression {
  std::string text;
  Binding binding = Binding::primary;

  /// The text, in parentheses unless it binds at least as tightly as `context`.
  [[nodiscard]] std::string within(Binding context) const;
};

[[nodiscard]] Expression prefix(std::string_view symbol, const Expression& operand);
[[nodiscard]] Expression infix(const Expression& a, std::string_view symbol, const Expression& b);
[[nodiscard]] Expression conditional(const Expression& condition, const Expression& a,
                                     const Expression& b);
[[nodiscard]] Expression call(std::string_view function, const std::vector<Expression>& arguments);

/// A finite number, in digits that read back with the same bits.
[[nodiscard]] Expression decimal(Scalar value, std::string_view suffix);

/// `text` as it stands between the quotes of a printf format. Each percent sign needs an
/// argument, since Mesa prints both of a doubled one.
[[nodiscard]] std::string escape_for_format(std::string_view text);
/// The lines of a comment, each safe to put behind two slashes.
[[nodiscard]] std::vector<std::string> comment_lines(std::string_view text);

}  // namespace tw::print
