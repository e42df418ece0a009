#include "writer/combiner.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "ir/evaluate.hpp"

namespace tw::writer {
namespace {

/// What one call of a combiner wrote: the operations from `first` on.
struct Combination {
  Id earlier;
  Id later;
  Id first;
  Id result;
};

void check_is_elementwise(const Emitter& emit, const Combination& call) {
  // The operands, and what is computed from them element by element.
  std::set<Id> lines{call.earlier, call.later};
  const auto is_line = [&](Id id) { return lines.contains(id); };
  for (Id id = call.first; id <= call.result; ++id) {
    const ir::Op& op = emit.builder()[id];
    if (std::ranges::none_of(op.operands, is_line)) continue;
    if (op.category() == ir::Category::elementwise) lines.insert(id);
    const bool mixes = op.category() == ir::Category::across || op.code == Opcode::slice ||
                       op.code == Opcode::transpose || op.code == Opcode::gather ||
                       op.code == Opcode::reinterpret;
    if (mixes && is_line(op.operands[0]) && element_count(emit.shape(call.earlier)) > 1) {
      emit.refuse(
          "the combiner gets many elements at once and must work on each alone, which the {} at "
          "line {} does not",
          ir::info(op.code).name, op.location.line());
    }
  }
}

/// The combiner's result for two elements, if that is a formula of them and of constants.
std::optional<Scalar> evaluate_combiner(const ir::Function& function, const Combination& call,
                                        std::optional<Scalar> earlier,
                                        std::optional<Scalar> later) {
  std::map<Id, std::optional<Scalar>> values{{call.earlier, earlier}, {call.later, later}};
  const auto value_of = [&](Id id) {
    const auto found = values.find(id);
    return found != values.end() ? found->second : ir::splat_of(function[id]);
  };
  for (Id id = call.first; id <= call.result; ++id) {
    const ir::Op& op = function[id];
    std::vector<Scalar> operands;
    for (const Id each : op.operands) {
      if (const std::optional<Scalar> value = value_of(each)) operands.push_back(*value);
    }
    if (op.category() == ir::Category::elementwise && operands.size() == op.operands.size()) {
      values[id] = ir::evaluate(op, operands);
    }
  }
  return value_of(call.result);
}

bool differ_beyond_rounding(Scalar a, Scalar b) {
  if (!is_float(a.type())) return a != b;
  const double x = as_double(a);
  const double y = as_double(b);
  return std::abs(x - y) > 0.05 * std::max({std::abs(x), std::abs(y), 1.0});
}

/// Looks for a counterexample among small positive numbers, which suit nearly any combiner.
void check_is_associative(const Emitter& emit, const Combination& call) {
  const auto combine = [&](std::optional<Scalar> earlier, std::optional<Scalar> later) {
    return evaluate_combiner(emit.builder().function(), call, earlier, later);
  };
  const DataType type = emit.element(call.result);
  std::array samples{type == boolean ? 0 : 1, 2, 5};
  do {
    const Scalar a = convert(samples[0], type);
    const Scalar b = convert(samples[1], type);
    const Scalar c = convert(samples[2], type);
    const std::optional<Scalar> left = combine(combine(a, b), c);
    const std::optional<Scalar> right = combine(a, combine(b, c));
    if (!left || !right || !differ_beyond_rounding(*left, *right)) continue;
    emit.refuse(
        "the combiner must be associative, but f(f({0}, {1}), {2}) is {3} and f({0}, f({1}, {2})) "
        "is {4}; transform the elements first and then combine them, or write a loop",
        to_string(a), to_string(b), to_string(c), to_string(*left), to_string(*right));
  } while (std::ranges::next_permutation(samples).found);
}

}  // namespace

Id call_combiner(const Emitter& emit, const Combiner& combiner, Id earlier, Id later, Law law) {
  if (!combiner) emit.refuse("the combiner is empty");
  const auto first = static_cast<Id>(emit.builder().function().ops.size());
  const Id result = emit.use(combiner(emit.value(earlier), emit.value(later)));
  if (emit.element(result) != emit.element(earlier) || emit.shape(result) != emit.shape(earlier)) {
    emit.refuse("the combiner took {}{} and must give the same, not {}{}",
                name_of(emit.element(earlier)), to_string(emit.shape(earlier)),
                name_of(emit.element(result)), to_string(emit.shape(result)));
  }
  const Combination call{earlier, later, first, result};
  check_is_elementwise(emit, call);
  if (law == Law::associative) check_is_associative(emit, call);
  return result;
}

}  // namespace tw::writer
