#include "ir/host_expression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/evaluate.hpp"

namespace tw::ir {
namespace {

/// The value of each operation. That of a tensor means nothing.
std::vector<Scalar> evaluate_each(const std::vector<Op>& ops,
                                  std::span<const LaunchArgument> arguments) {
  std::vector<Scalar> values;
  values.reserve(ops.size());
  const auto value_of = [&](const Op& op) -> Scalar {
    const auto tensor = [&]() -> const TensorArgument& {
      return std::get<TensorArgument>(arguments[ops[op.operands[0]].axis()]);
    };
    switch (op.code) {
      case Opcode::argument: {
        const auto* scalar = std::get_if<Scalar>(&arguments[op.axis()]);
        return scalar != nullptr ? *scalar : Scalar{false};
      }
      case Opcode::constant: return op.get<Constant>().values.front();
      case Opcode::size: return convert(tensor().shape[op.axis()], index);
      case Opcode::stride: return convert(tensor().strides[op.axis()], index);
      case Opcode::offset: return convert(tensor().offset, index);
      default: break;
    }
    expect(op.category() == Category::elementwise, "the host cannot evaluate an operation");
    std::array<Scalar, 3> operands{false, false, false};
    std::ranges::transform(op.operands, operands.begin(), [&](Id id) { return values[id]; });
    return evaluate(op, std::span{operands}.first(op.operands.size()));
  };
  for (const Op& op : ops) values.push_back(value_of(op));
  return values;
}

/// Empty for an operation that is written as a call.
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

bool is_comparison(const Op& op) { return op.code >= Opcode::eq && op.code <= Opcode::ge; }
bool is_arithmetic(const Op& op) { return op.code >= Opcode::add && op.code <= Opcode::rem; }

/// The text of `op`, given that of each operation before it.
std::string text_of(const Op& op, const std::vector<Op>& ops, const std::vector<std::string>& texts,
                    const Signature& signature) {
  std::vector<std::string> parts;
  const std::string_view symbol = infix_symbol(op.code);
  const bool is_operator = !symbol.empty() || op.code == Opcode::neg || op.code == Opcode::bit_not;
  for (const Id id : op.operands) {
    const bool is_loose =
        !infix_symbol(ops[id].code).empty() && !(is_comparison(op) && is_arithmetic(ops[id]));
    parts.push_back(is_operator && is_loose ? "(" + texts[id] + ")" : texts[id]);
  }
  if (!symbol.empty()) return fmt::format("{} {} {}", parts[0], symbol, parts[1]);
  switch (op.code) {
    case Opcode::argument: return signature.arguments[op.axis()].name;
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

std::vector<std::string> text_of_each(const std::vector<Op>& ops, const Signature& signature) {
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

}  // namespace

std::string spell(const HostExpression& expression, const Signature& signature) {
  return text_of_each(expression.ops, signature).back();
}

Scalar evaluate(const HostExpression& expression, std::span<const LaunchArgument> arguments) {
  return evaluate_each(expression.ops, arguments).back();
}

std::string explain(const HostExpression& expression, const Signature& signature,
                    std::span<const LaunchArgument> arguments) {
  const std::vector<Op>& ops = expression.ops;
  const std::vector<Scalar> values = evaluate_each(ops, arguments);
  const std::vector<std::string> texts = text_of_each(ops, signature);
  std::vector<std::string> inputs;
  int computed = 0;
  for (std::size_t id = 0; id < ops.size(); ++id) {
    const Op& op = ops[id];
    if (op.category() == Category::elementwise) {
      ++computed;
    } else if (op.code != Opcode::constant && op.type.is_scalar()) {
      std::string input = fmt::format("{} is {}", texts[id], to_string(values[id]));
      if (std::ranges::find(inputs, input) == inputs.end()) inputs.push_back(std::move(input));
    }
  }

  std::vector<std::string> notes;
  const Op& last = ops.back();
  if (is_comparison(last)) {
    notes.push_back(fmt::format("{} vs {}", to_string(values[last.operands[0]]),
                                to_string(values[last.operands[1]])));
  }
  if (!is_comparison(last) || computed > 1) notes.insert(notes.end(), inputs.begin(), inputs.end());
  if (notes.empty()) return texts.back();
  return fmt::format("{} ({})", texts.back(), fmt::join(notes, ", "));
}

std::string list_shapes(const HostExpression& expression, const Signature& signature,
                        std::span<const LaunchArgument> arguments) {
  std::string text;
  for (const Op& op : expression.ops) {
    if (op.code != Opcode::argument || op.type.is_scalar()) continue;
    text += fmt::format("; {} has the shape {}", signature.arguments[op.axis()].name,
                        to_string(std::get<TensorArgument>(arguments[op.axis()]).shape));
  }
  return text;
}

}  // namespace tw::ir
