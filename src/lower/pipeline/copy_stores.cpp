#include <fmt/format.h>

#include <map>
#include <set>

#include "analysis/nesting.hpp"
#include "layout/arrangements.hpp"
#include "lower/notes.hpp"
#include "lower/passes.hpp"
#include "lower/pipeline/streams.hpp"

namespace tw::passes {
namespace {

class StoreCopier : public Rewriter {
 public:
  StoreCopier(const Function& from, const Target& target, const target::CopyEngine& engine)
      : Rewriter{from}, engine_{engine} {
    const Writes writes{from};
    StreamPlanner planner{from, writes, target};
    std::map<Id, int> accesses;  // By alias class.
    from.walk([&](Id id) {
      const Op& op = from[id];
      for (const Id operand : op.operands) {
        if (from.type(operand).kind == Type::Kind::memory && op.category() != Category::source)
          ++accesses[alias_class(from, operand)];
      }
    });
    from.walk([&](Id id) {
      const Id variable = from[id].code == Opcode::store ? find_staged_tile(from[id]) : no_id;
      if (variable == no_id) return;
      // A copy is not ordered against any other access to its tensor, nor against its own repeats.
      const bool is_alone = nesting_.enclosing_loop(id) == no_id &&
                            accesses[alias_class(from, from[id].operands[operand::memory])] == 1;
      const std::string_view obstacle = is_alone ? planner.find_store_obstacle(id, engine_)
                                                 : "it is not the only access to its tensor";
      add_note(function().notes,
               describe_access(from, from[id],
                               obstacle.empty() ? fmt::format("is copied by {}", engine_.name)
                                                : fmt::format("is not copied by {}: {}",
                                                              engine_.name, obstacle)));
      if (obstacle.empty()) changed_.insert({id, variable});
    });
  }

 private:
  /// The local matrix that a store takes as it is, and that nothing else reads; or `no_id`.
  [[nodiscard]] Id find_staged_tile(const Op& store) const {
    const Id value = store.operands[operand::value];
    if (source[value].code != Opcode::read || source.type(value).rank() != 2) return no_id;
    const Id variable = source[value].operands[0];
    const bool is_local = source[variable].get<Placement>().space == Space::local;
    return is_local && !source[variable].get<Placement>().queue && uses_[variable] == 2 &&
                   uses_[value] == 1
               ? variable
               : no_id;
  }

  Id rewrite(Id id, Op op) override {
    if (!changed_.contains(id)) return keep(id, std::move(op));
    if (op.code == Opcode::variable) {
      op.layout = std::make_shared<layout::Layout>(
          layout::swizzled(op.type.shape, 1, bytes_of(source, op.type.element)));
      std::get<Placement>(op.attribute).drained_by = &engine_;
      return add(std::move(op));
    }
    op.code = Opcode::copy;
    return add(std::move(op));
  }

  Nesting nesting_{source};
  std::vector<int> uses_ = count_uses(source);
  const target::CopyEngine& engine_;
  std::set<Id> changed_;  ///< The stores that become copies, and the variables that they read.
};

}  // namespace

Function copy_stores(Function function, const Target& target) {
  // An engine may need a setup launch, which a store alone would not repay.
  for (const Op& op : function.ops) {
    if (op.code != Opcode::variable || !op.get<Placement>().queue) continue;
    const target::CopyEngine& engine = *op.get<Placement>().queue->engine;
    if (engine.stores) return StoreCopier{function, target, engine}.run();
  }
  return function;
}

}  // namespace tw::passes
