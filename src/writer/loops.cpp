#include "writer/loops.hpp"

#include <algorithm>
#include <set>

namespace tw::writer {
namespace {

/// It may miss a case, which then only costs a multiplication.
bool is_never_negative(const ir::Function& function, Id id, int depth = 8) {
  const ir::Op& op = function[id];
  if (is_unsigned(op.type.element)) return true;
  if (depth == 0) return false;
  const auto holds = [&](Id operand) { return is_never_negative(function, operand, depth - 1); };
  switch (op.code) {
    case Opcode::constant: return ir::splat_of(op) && as_double(*ir::splat_of(op)) >= 0;
    case Opcode::max: return std::ranges::any_of(op.operands, holds);
    case Opcode::add:
    case Opcode::mul:
    case Opcode::div:
    case Opcode::min: return std::ranges::all_of(op.operands, holds);
    case Opcode::cast: return op.type.element == index && holds(op.operands[0]);
    default: return op.category() == ir::Category::source;
  }
}

bool may_count_down(const ir::Function& function, const Range& range) {
  const bool starts_at_zero = ir::splat_of(function[range.from]) == convert(0, index);
  return !is_never_negative(function, range.by) &&
         !(starts_at_zero && is_never_negative(function, range.to));
}

/// Whether `id` may leave the loop around it. Raw code may do anything.
bool may_leave(const ir::Function& function, Id id, bool is_in_inner_loop = false) {
  const ir::Op& op = function[id];
  if (op.code == Opcode::return_kernel || op.code == Opcode::raw) return true;
  if (op.code == Opcode::break_loop) return !is_in_inner_loop;
  return std::ranges::any_of(op.regions, [&](const ir::Region& region) {
    return std::ranges::any_of(region, [&](Id inner) {
      return may_leave(function, inner, is_in_inner_loop || op.is_loop());
    });
  });
}

/// Whether `value` may differ from one run of `body` to the next.
bool may_change(const ir::Function& function, const ir::Region& body, Id value) {
  std::set<Id> changing;
  function.walk(body, [&](Id id) {
    for (const Id target : ir::written_by(function, function[id])) changing.insert(target);
  });
  const auto changes = [&](Id id) { return changing.contains(id); };
  function.walk(body, [&](Id id) {
    const ir::Op& op = function[id];
    if (op.category() != ir::Category::source && std::ranges::any_of(op.operands, changes))
      changing.insert(id);
  });
  return changes(value);
}

}  // namespace

Range make_ascending(const Emitter& emit, Range range) {
  if (may_count_down(emit.builder().function(), range)) {
    const Id descends = emit.apply(Opcode::lt, {range.by, emit.index_constant(0)});
    range.sign =
        emit.apply(Opcode::select, {descends, emit.index_constant(-1), emit.index_constant(1)});
    for (Id* bound : {&range.from, &range.to, &range.by}) {
      *bound = emit.apply(Opcode::mul, {*bound, *range.sign});
    }
  }
  const Id advances = emit.apply(Opcode::gt, {range.by, emit.index_constant(0)});
  range.to = emit.apply(Opcode::select, {advances, range.to, range.from});
  // Any positive step suits a loop that does not run. This one keeps the counter's alignment.
  constexpr int idle_step = 16;
  range.by = emit.apply(Opcode::select, {advances, range.by, emit.index_constant(idle_step)});
  return range;
}

void check_loop_can_end(const Emitter& emit, Id test, Id condition) {
  const ir::Function& function = emit.builder().function();
  const ir::Region& body = emit.builder().current();
  const auto leaves = [&](Id id) { return id != test && may_leave(function, id); };
  if (ir::splat_of(function[condition]) == Scalar{false} || std::ranges::any_of(body, leaves) ||
      may_change(function, body, condition)) {
    return;
  }
  emit.refuse(
      "it would never end, since nothing in it changes its condition; compute that in the "
      "condition's function from a Tile that the body assigns to, or call break_loop");
}

}  // namespace tw::writer
