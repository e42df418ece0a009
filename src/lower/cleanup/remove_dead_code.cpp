#include "analysis/nesting.hpp"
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
  const Nesting nesting{function};
  std::vector<std::vector<Id>> writers(function.ops.size());
  std::vector<bool> live(function.ops.size());
  std::vector<Id> pending;
  const auto mark = [&](Id id) {
    if (id == no_id || live[id]) return;
    live[id] = true;
    pending.push_back(id);
  };
  function.walk([&](Id id) {
    const Op& op = function[id];
    if (is_observable(function, op)) mark(id);
    if (op.effect() == Effect::writes) writers[op.operands[0]].push_back(id);
  });
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    mark(nesting.parent(id));
    for (const Id operand : function[id].operands) mark(operand);
    for (const Id writer : writers[id]) mark(writer);
  }
  return live;
}

class Sweeper : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override { return live_[id] ? keep(id, std::move(op)) : no_id; }

  std::vector<bool> live_ = find_live(source);
};

}  // namespace

Function remove_dead_code(const Function& function, const Target& /*target*/) {
  return Sweeper{function}.run();
}

}  // namespace tw::passes
