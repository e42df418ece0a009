#include <map>
#include <utility>
#include <vector>

#include "passes/machine.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace tw::passes {
namespace {

/// Where two paths with barriers of their own meet, such a driver copies the code that follows,
/// and may then send every work-item down the branches that the first one took. So
/// `if (c) { a; barrier; b; }` becomes `if (c) a; barrier; if (c) b;`.
class BarrierHoister : public Rewriter {
 public:
  explicit BarrierHoister(const Function& from) : Rewriter{from}, uses_{count_uses(from)} {}

 private:
  [[nodiscard]] bool holds_barrier(Id id) const {
    bool found = false;
    source.walk({id}, [&](Id inner) { found = found || source[inner].code == Opcode::barrier; });
    return found;
  }

  /// What stands for a value of the source from here on.
  [[nodiscard]] Id visible(Id id) const {
    const auto found = carried_.find(id);
    return found == carried_.end() ? mapped(id) : found->second;
  }

  Id rewrite(Id id, Op op) override {
    for (std::size_t position = 0; position < op.operands.size(); ++position) {
      op.operands[position] = visible(source[id].operands[position]);
    }
    // Only what holds a barrier is rewritten with a guard still to apply.
    const Id guard = std::exchange(guard_, no_id);
    if (op.code == Opcode::if_else && holds_barrier(id)) {
      const auto within = [&](Id taken) { return guard == no_id ? taken : both(guard, taken); };
      const Id then = within(op.operands[0]);
      const Id otherwise = within(add(Opcode::bit_not, {op.operands[0]}));
      split(source[id].regions[0], then);
      split(source[id].regions[1], otherwise);
      return no_id;
    }
    if (guard == no_id || !op.is_loop()) return keep(id, std::move(op));
    if (op.code == Opcode::for_range) {
      op.operands[1] = add(Opcode::select, {guard, op.operands[1], op.operands[0]});
      return keep(id, std::move(op));
    }
    const Id loop = add(std::move(op));
    Region body = collect([&] {
      if_then(add(Opcode::bit_not, {guard}), [&] { add(Opcode::break_loop); });
      rewrite_region(source[id].regions[0]);
    });
    function()[loop].regions = {std::move(body)};
    return loop;
  }

  /// Adds `region` so that it takes effect only if `guard` holds, but its barriers always.
  void split(const Region& region, Id guard) {
    Region piece;
    for (const Id id : region) {
      if (source[id].category() == Category::declaration || source[id].code == Opcode::constant) {
        rewrite_region({id});
      } else if (holds_barrier(id)) {
        add_guarded(std::exchange(piece, {}), guard);
        guard_ = guard;
        rewrite_region({id});
      } else {
        piece.push_back(id);
      }
    }
    add_guarded(piece, guard);
  }

  /// The values that later pieces use leave this one in variables.
  void add_guarded(const Region& piece, Id guard) {
    if (piece.empty()) return;
    source.walk(piece, [&](Id id) {
      for (const Id operand : source[id].operands) --uses_[operand];
    });
    std::map<Id, Id> variables;
    for (const Id id : piece) {
      if (uses_[id] == 0) continue;
      const Type& value = source.type(id);
      variables[id] = slot(Type::value(value.element, value.shape, Scope::item), source[id].name);
      write(variables[id], constant(value.element, 0));
    }
    if_then(guard, [&] {
      rewrite_region(piece);
      for (const auto& [id, variable] : variables) write(variable, mapped(id));
    });
    for (const auto& [id, variable] : variables) carried_[id] = read(variable);
  }

  std::vector<int> uses_;  ///< Outside the pieces added so far.
  std::map<Id, Id> carried_;
  Id guard_ = no_id;
};

/// A lone work-item waits for nobody, and sees its own stores.
class BarrierRemover : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    return op.code == Opcode::barrier ? no_id : keep(id, std::move(op));
  }
};

}  // namespace

Function hoist_barriers(const Function& function, const Target& target) {
  if (!target.faults.barriers) return function;
  if (items_per_group(function) == 1) return BarrierRemover{function}.run();
  return remove_dead_code(BarrierHoister{function}.run(), target);
}

}  // namespace tw::passes
