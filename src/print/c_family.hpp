#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "print/dialect.hpp"

/// What the dialects spell alike.
namespace tw::print {

/// The operator for an element-wise operation, or nothing. `is_logic` picks those for bool.
[[nodiscard]] std::string_view symbol_of(ir::Opcode code, bool is_logic = false);
/// `symbol` before one operand, or between two.
[[nodiscard]] Expression apply_operator(std::string_view symbol, const Operands& operands);

[[nodiscard]] int width_of(const ir::Type& type);
/// "4" for a vector of four, and nothing for a scalar.
[[nodiscard]] std::string digits_of(int width);

/// The operands of `op`, each with as many components as its result has.
[[nodiscard]] Operands splat_all(const Dialect& dialect, const ir::Function& function,
                                 const ir::Op& op, Operands operands);
/// `memory[offset]`, of the first two operands of an access.
[[nodiscard]] Expression subscript(const Operands& operands);
/// A component of a vector of at most four.
[[nodiscard]] Expression component_of(const Expression& vector, int component);

/// Indented lines of comma-separated entries, to stand between brackets.
[[nodiscard]] std::string table(const std::vector<Scalar>& values,
                                const std::function<std::string(Scalar)>& spell);
/// The scalars between braces, one to a line.
[[nodiscard]] std::string members(const Interface& interface,
                                  const std::function<std::string(DataType)>& spell);
/// Between parentheses, one to a line.
[[nodiscard]] std::string parameter_list(const std::vector<std::string>& parameters);

/// Whether `name` is one of the words in `list`, which has a space before and after each.
[[nodiscard]] bool is_listed(std::string_view list, std::string_view name);
/// The same, with any digits behind the word, as in "float4" and "float4x4".
[[nodiscard]] bool is_listed_type(std::string_view list, std::string_view name);
/// Whether it is a keyword of C, starts as the dialects' helpers do, or looks like a macro.
[[nodiscard]] bool is_reserved_everywhere(std::string_view name);

}  // namespace tw::print
