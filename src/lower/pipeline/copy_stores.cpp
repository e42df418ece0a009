#include <fmt/format.h>

#include <map>
#include <set>

#include "analysis/nesting.hpp"
#include "analysis/products.hpp"
#include "layout/arrangements.hpp"
#include "lower/notes.hpp"
#include "lower/passes.hpp"
#include "lower/pipeline/streams.hpp"

namespace tw::passes {
namespace {

class StoreCopier : public Rewriter {
 public:
  StoreCopier(const Function& from, const Target& target) : Rewriter{from} {
    const Writes writes{from};
    StreamPlanner planner{from, writes, target};
    std::map<Id, int> accesses;  // By alias class.
    std::set<const target::CopyEngine*> engines;
    from.walk([&](Id id) {
      const Op& op = from[id];
      for (const Id operand : op.operands) {
        if (from.type(operand).kind == Type::Kind::memory && op.category() != Category::source)
          ++accesses[alias_class(from, operand)];
      }
      if (op.code == Opcode::variable && op.get<Placement>().queue)
        engines.insert(op.get<Placement>().queue->engine);
    });
    from.walk([&](Id id) {
      // A copy is not ordered against any other access to its tensor, nor against its own repeats.
      if (from[id].code != Opcode::store || nesting_.enclosing_loop(id) != no_id ||
          accesses[alias_class(from, from[id].operands[operand::memory])] > 1)
        return;
      const Id variable = find_staged_tile(from[id]);
      const target::CopyEngine* engine = variable == no_id ? nullptr : planner.plan_store(id);
      // An engine may need a setup launch, which one store alone would not repay.
      if (!engines.contains(engine)) return;
      engines_[id] = engine;
      engines_[variable] = engine;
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
    const auto engine = engines_.find(id);
    if (engine == engines_.end()) return keep(id, std::move(op));
    if (op.code == Opcode::variable) {
      op.layout = std::make_shared<layout::Layout>(
          layout::swizzled(op.type.shape, 1, bytes_of(source, op.type.element)));
      std::get<Placement>(op.attribute).drained_by = engine->second;
      return add(std::move(op));
    }
    add_note(function(), describe_access(source, source[id],
                                         fmt::format("is copied by {}", engine->second->name)));
    op.code = Opcode::copy;
    return add(std::move(op));
  }

  Nesting nesting_{source};
  std::vector<int> uses_ = count_uses(source);
  std::map<Id, const target::CopyEngine*> engines_;  ///< By store, and by the variable it reads.
};

}  // namespace

Function copy_stores(Function function, const Target& target) {
  return has_queue(function) ? StoreCopier{function, target}.run() : std::move(function);
}

}  // namespace tw::passes
