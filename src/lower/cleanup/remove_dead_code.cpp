#include <algorithm>
#include <utility>

#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

bool is_observable(const Function& function, const Op& op) {
  if (op.effect() == Effect::writes) return function[op.operands[0]].code == Opcode::argument;
  return op.effect() == Effect::other && op.code != Opcode::if_else && op.code != Opcode::for_range;
}

/// What is observable is live, and so are its operands, what it stands in, and the writers of any
/// variable or array among those.
std::vector<bool> find_live(const Function& function) {
  std::vector<Id> parent(function.ops.size(), no_id);
  // A variable or an array leads to its last writer, and each writer to the one before.
  std::vector<Id> earlier_writer(function.ops.size(), no_id);
  std::vector<bool> live(function.ops.size());
  std::vector<Id> pending;
  const auto mark = [&](Id id) {
    if (id == no_id || live[id]) return;
    live[id] = true;
    pending.push_back(id);
  };
  function.walk([&](Id id) {
    const Op& op = function[id];
    for (const Region& region : op.regions) {
      for (const Id child : region) parent[child] = id;
    }
    if (is_observable(function, op)) mark(id);
    if (op.effect() == Effect::writes)
      earlier_writer[id] = std::exchange(earlier_writer[op.operands[0]], id);
  });
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    mark(parent[id]);
    for (const Id operand : function[id].operands) mark(operand);
    mark(earlier_writer[id]);
  }
  return live;
}

}  // namespace

Function remove_dead_code(Function function, const Target& /*target*/) {
  const std::vector<bool> live = find_live(function);
  if (std::ranges::count(live, false) == 0) return function;
  const auto sweep = [&](Region& region) {
    std::erase_if(region, [&](Id id) { return !live[id]; });
  };
  sweep(function.body);
  for (Op& op : function.ops) std::ranges::for_each(op.regions, sweep);
  renumber(function);
  return function;
}

}  // namespace tw::passes
