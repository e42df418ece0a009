#include "writer/divergence.hpp"

#include <optional>
#include <utility>
#include <vector>

namespace tw::writer {
namespace {

using ir::Id;
using ir::Opcode;

/// Something that may differ between the work-items of a group: an operation's result, a
/// variable's content, or whether a point of the program is reached. Operations come first, under
/// their own numbers.
using Node = int;

bool differs_by_itself(const ir::Op& op) {
  switch (op.code) {
    case Opcode::global_id:
    case Opcode::local_id:
    case Opcode::tile_origin:
    case Opcode::shuffle:
    case Opcode::atomic: return op.type.scope == ir::Scope::item;
    default: return false;
  }
}

/// Builds the graph of what depends on what in one walk, and floods it. Loops make cycles in the
/// graph, so no walk is repeated.
class Divergence {
 public:
  Divergence(const ir::Function& function, const ir::Region& body, OpTest is_source)
      : function_{function},
        is_source_{std::move(is_source)},
        nodes_(function.ops.size()),
        reach_(function.ops.size()) {
    visit(body, add_node(), {});
    flood();
  }

  /// The branch or loop because of which only some work-items may reach `id`.
  [[nodiscard]] std::optional<Id> cause(Id id) const {
    const Entry& reach = nodes_[reach_[id]];
    return reach.differs ? std::optional{reach.cause} : std::nullopt;
  }
  [[nodiscard]] bool differs(Id id) const { return nodes_[id].differs || cause(id); }

 private:
  struct Entry {
    std::vector<Node> dependents;
    Id cause = ir::no_id;
    bool differs = false;
  };

  /// Whether a region is left early. A break needs no entry, since it taints its whole loop.
  struct Jumps {
    std::optional<Node> continues;
    std::optional<Node> returns;
  };

  Node add_node(Id cause = ir::no_id) {
    nodes_.push_back({.dependents = {}, .cause = cause});
    return static_cast<Node>(nodes_.size()) - 1;
  }

  void depend(Node dependent, Node on) { nodes_[on].dependents.push_back(dependent); }

  Node join(std::optional<Node> a, Node b) {
    if (!a) return b;
    const Node both = add_node();
    depend(both, *a);
    depend(both, b);
    return both;
  }

  /// `loop` is the reach of the innermost loop's body.
  Jumps visit(const ir::Region& region, Node reach, std::optional<Node> loop) {
    Jumps all;
    for (const Id id : region) {
      reach_[id] = reach;
      const Jumps jumps = visit_operation(id, reach, loop);
      merge(all, jumps);
      reach = join(jumps.continues, join(jumps.returns, reach));
    }
    return all;
  }

  void merge(Jumps& all, const Jumps& more) {
    if (more.continues) all.continues = join(all.continues, *more.continues);
    if (more.returns) all.returns = join(all.returns, *more.returns);
  }

  Jumps visit_operation(Id id, Node reach, std::optional<Node> loop) {
    const ir::Op& op = function_[id];
    for (const Id operand : op.operands) depend(id, operand);
    if (is_source_(op)) pending_.push_back(id);
    for (const Id target : ir::written_by(function_, op)) {
      if (function_.type(target).scope != ir::Scope::item) continue;
      if (op.code == Opcode::raw) pending_.push_back(target);
      depend(target, id);
      depend(target, reach);
    }

    if (op.code == Opcode::break_loop && loop) depend(*loop, reach);
    if (op.code == Opcode::continue_loop) return {.continues = reach, .returns = {}};
    if (op.code == Opcode::return_kernel) return {.continues = {}, .returns = reach};
    if (op.regions.empty()) return {};

    const Node decision = add_node(id);
    depend(decision, id);
    const Node inner = join(decision, reach);
    Jumps jumps;
    for (const ir::Region& region : op.regions) {
      merge(jumps, visit(region, inner, op.is_loop() ? inner : loop));
    }
    if (op.is_loop()) {
      if (jumps.returns) depend(inner, *jumps.returns);
      jumps.continues.reset();
    }
    return jumps;
  }

  void flood() {
    for (const Node source : pending_) nodes_[source].differs = true;
    while (!pending_.empty()) {
      const Entry& from = nodes_[pending_.back()];
      pending_.pop_back();
      for (const Node node : from.dependents) {
        if (std::exchange(nodes_[node].differs, true)) continue;
        if (nodes_[node].cause == ir::no_id) nodes_[node].cause = from.cause;
        pending_.push_back(node);
      }
    }
  }

  const ir::Function& function_;
  OpTest is_source_;
  std::vector<Entry> nodes_;
  std::vector<Node> reach_;    ///< By operation: whether it is reached.
  std::vector<Node> pending_;  ///< They differ, and their dependents have not heard of it.
};

/// A group's scalar stays the same in all work-items only if they write it together.
bool writes_scalar_of_group(const ir::Function& function, const Divergence& divergence,
                            const ir::Op& op) {
  return op.code == Opcode::write && function.type(op.operands[0]).scope == ir::Scope::uniform &&
         !divergence.cause(op.operands[0]);
}

std::string_view describe(const ir::Op& op) {
  if (op.code == Opcode::barrier) return "a barrier";
  return op.code == Opcode::shuffle ? "a subgroup operation" : "an operation at group scope";
}

}  // namespace

std::vector<bool> find_dependents(const ir::Function& function, const ir::Region& body,
                                  const OpTest& is_source) {
  const Divergence divergence{function, body, is_source};
  std::vector<bool> dependents(function.ops.size());
  function.walk(body, [&](Id id) { dependents[id] = divergence.differs(id); });
  return dependents;
}

void check_divergence(const ir::Function& function, const ir::Region& body) {
  const Divergence divergence{function, body, differs_by_itself};
  function.walk(body, [&](Id id) {
    const ir::Op& op = function[id];
    const std::optional<Id> cause = divergence.cause(id);
    if (cause &&
        (ir::is_collective(function, op) || writes_scalar_of_group(function, divergence, op))) {
      fail(op.location,
           "{} must be reached by all work-items of a group together, but the {} at line {} may "
           "differ between them",
           describe(op), function[*cause].is_loop() ? "loop" : "condition",
           function[*cause].location.line());
    }
  });
}

}  // namespace tw::writer
