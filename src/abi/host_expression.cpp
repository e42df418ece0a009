#include "abi/host_expression.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "ir/evaluate.hpp"
#include "ir/host_expression.hpp"

namespace tw::abi {
namespace {

/// The value of each operation. That of a tensor means nothing.
std::vector<Scalar> evaluate_each(const std::vector<Op>& ops,
                                  std::span<const LaunchArgument> arguments) {
  std::vector<Scalar> values;
  values.reserve(ops.size());
  const auto value_of = [&](const Op& op) -> Scalar {
    const auto tensor = [&]() -> const TensorArgument& {
      return std::get<TensorArgument>(arguments[ops[op.operands[0]].position()]);
    };
    switch (op.code) {
      case Opcode::argument: {
        const auto* scalar = std::get_if<Scalar>(&arguments[op.position()]);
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

}  // namespace

Scalar evaluate(const HostExpression& expression, std::span<const LaunchArgument> arguments) {
  return evaluate_each(expression.ops, arguments).back();
}

std::string explain(const HostExpression& expression, const Signature& signature,
                    std::span<const LaunchArgument> arguments) {
  const std::vector<Op>& ops = expression.ops;
  const std::vector<Scalar> values = evaluate_each(ops, arguments);
  const std::vector<std::string> texts = spell_each(expression, signature);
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
  const bool is_comparison = last.is(ir::Flag::comparison);
  if (is_comparison) {
    notes.push_back(fmt::format("{} vs {}", to_string(values[last.operands[0]]),
                                to_string(values[last.operands[1]])));
  }
  if (!is_comparison || computed > 1) notes.insert(notes.end(), inputs.begin(), inputs.end());
  if (notes.empty()) return texts.back();
  return fmt::format("{} ({})", texts.back(), fmt::join(notes, ", "));
}

std::string list_shapes(const HostExpression& expression, const Signature& signature,
                        std::span<const LaunchArgument> arguments) {
  std::string text;
  for (const Op& op : expression.ops) {
    if (op.code != Opcode::argument || op.type.is_scalar()) continue;
    text += fmt::format("; {} has the shape {}", signature.arguments[op.position()].name,
                        to_string(std::get<TensorArgument>(arguments[op.position()]).shape));
  }
  return text;
}

}  // namespace tw::abi
