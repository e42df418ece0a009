#include "print/inlining.hpp"

#include <algorithm>

namespace tw::print {
namespace {

using ir::Effect;
using ir::Id;
using ir::Op;
using ir::Opcode;

/// Keeps lines readable, and the driver's parser shallow.
constexpr int largest_expression = 16;

/// Numbers stretches of code in which nothing changes, and the regions that they stand in.
class Stretches {
 public:
  explicit Stretches(const ir::Function& function)
      : stretch(function.ops.size()), region(function.ops.size()), function_{function} {
    number(function.body);
  }

  std::vector<int> stretch;
  std::vector<int> region;

 private:
  void number(const ir::Region& ids) {
    const int own = ++next_;
    for (const Id id : ids) {
      stretch[id] = next_;
      region[id] = own;
      for (const ir::Region& inner : function_[id].regions) number(inner);
      if (function_[id].effect() == Effect::writes || function_[id].effect() == Effect::other)
        ++next_;
    }
  }

  const ir::Function& function_;
  int next_ = 0;
};

/// No longer than a variable's name would be.
bool is_atom(const ir::Function& function, const Op& op) {
  if (op.code == Opcode::constant || op.code == Opcode::extract) return true;
  if (op.code == Opcode::broadcast) return function[op.operands[0]].code == Opcode::constant;
  return op.code == Opcode::size || op.code == Opcode::stride || op.code == Opcode::offset;
}

/// `name + constant` or `name * constant`, of an index: clearer than a variable that holds it.
bool is_step(const ir::Function& function, const Op& op, const std::vector<bool>& inlined) {
  if (op.code != Opcode::add && op.code != Opcode::mul) return false;
  const Id base = op.operands[0];
  return op.type.is_scalar() && op.type.element == index && op.name.empty() &&
         (!inlined[base] || function[base].code == Opcode::read) &&
         function[op.operands[1]].code == Opcode::constant;
}

}  // namespace

std::vector<bool> find_inlined(const ir::Function& function, const Dialect& dialect) {
  const Stretches where{function};
  const std::vector<int> uses = count_uses(function);
  const auto count = static_cast<Id>(function.ops.size());

  // Forward: which expressions are small, and used once where they stand.
  std::vector<bool> inlined(count);
  std::vector<bool> must_be_named(count);
  function.walk([&](Id id) {
    const Op& op = function[id];
    for (const Id operand : op.operands) {
      // A loop's bounds, and raw code's operands, may be evaluated again and again.
      must_be_named[operand] =
          must_be_named[operand] || where.region[operand] != where.region[id] ||
          op.code == Opcode::for_range || op.code == Opcode::raw || op.code == Opcode::extract ||
          !dialect.may_inline(function[operand], op);
    }
  });
  std::vector<int> size(count);
  for (Id id = 0; id < count; ++id) {
    const Op& op = function[id];
    if (op.effect() != Effect::none && op.effect() != Effect::reads) continue;
    size[id] = op.code == Opcode::constant ? 0 : 1;
    for (const Id operand : op.operands) size[id] += inlined[operand] ? size[operand] : 0;
    const bool is_single = uses[id] == 1 && !must_be_named[id] && op.name.empty();
    inlined[id] = is_atom(function, op) || is_step(function, op, inlined) ||
                  op.code == Opcode::read || (is_single && size[id] <= largest_expression);
  }

  // Backward: a read must not be printed past something that may change what it reads.
  constexpr int several = -1;
  std::vector<int> printed_in(count, 0);
  for (Id id = count - 1; id >= 0; --id) {
    const Op& op = function[id];
    if (op.effect() == Effect::reads && printed_in[id] != where.stretch[id]) inlined[id] = false;
    int here = inlined[id] ? printed_in[id] : where.stretch[id];
    if (op.code == Opcode::for_range || op.code == Opcode::raw) here = several;
    for (const Id operand : op.operands) {
      int& there = printed_in[operand];
      there = there == 0 || there == here ? here : several;
    }
  }
  return inlined;
}

}  // namespace tw::print
