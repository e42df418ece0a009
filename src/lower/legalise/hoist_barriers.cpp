#include <map>
#include <utility>
#include <vector>

#include "analysis/barriers.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

/// Some work-items may return or continue where no barrier awaits them, and a branch that holds
/// such a jump is not the whole group's. So `if (c) { a; barrier; b; }` becomes
/// `if (c) a; barrier; if (c) b;`, and a work-item that would jump stays, and idles.
class BarrierHoister : public Rewriter {
 public:
  explicit BarrierHoister(const Function& from)
      : Rewriter{from}, uses_{count_uses(from)}, control_{find_barrier_control(from)} {}

  Function hoist() && {
    is_active_ = declare_variable(*this, "is_active", constant(true));
    split(source.body, no_id);
    return finish();
  }

 private:
  /// What stands for a value of the source from here on.
  [[nodiscard]] Id visible(Id id) const {
    const auto found = carried_.find(id);
    return found == carried_.end() ? mapped(id) : found->second;
  }

  /// Of two conditions, the first of which may be missing.
  Id within(Id guard, Id condition) { return guard == no_id ? condition : both(guard, condition); }

  template <class Body>
  void under(Id guard, const Body& body) {
    if_then(guard == no_id ? constant(true) : guard, body);
  }

  Id rewrite(Id id, Op op) override {
    for (std::size_t position = 0; position < op.operands.size(); ++position) {
      op.operands[position] = visible(source[id].operands[position]);
    }
    if (!control_[id] || op.code == Opcode::barrier) return keep(id, std::move(op));
    const Id guard = guard_;
    if (op.is_loop()) return add_loop(id, std::move(op), guard);
    if (op.code == Opcode::if_else) {
      const Id then = within(guard, op.operands[0]);
      const Id otherwise = within(guard, add(Opcode::bit_not, {op.operands[0]}));
      split(source[id].regions[0], then);
      split(source[id].regions[1], otherwise);
    } else {
      under(guard, [&] { add_jump(op.code); });
    }
    return no_id;
  }

  void add_jump(Opcode code) {
    if (code != Opcode::break_loop) write(is_active_, constant(false));
    if (code != Opcode::continue_loop && depth_ > 0) add(Opcode::break_loop);
    if (code == Opcode::continue_loop) ++continues_;
    if (code == Opcode::return_kernel) ++returns_;
  }

  /// It has no iterations unless `guard` holds.
  Id add_loop(Id id, Op op, Id guard) {
    const bool is_counted = op.code == Opcode::for_range;
    if (is_counted && guard != no_id) {
      op.operands[1] = add(Opcode::select, {guard, op.operands[1], op.operands[0]});
    }
    const Id loop = add(std::move(op));
    carried_[id] = loop;
    const int earlier_returns = returns_;
    const int outer_continues = std::exchange(continues_, 0);
    ++depth_;
    Region body = collect([&] {
      if (!is_counted && guard != no_id) break_if(add(Opcode::bit_not, {guard}));
      split(source[id].regions[0], no_id);
      if (continues_ > 0) write(is_active_, constant(true));
    });
    --depth_;
    continues_ = outer_continues;
    function()[loop].regions = {std::move(body)};
    if (returns_ > earlier_returns && depth_ > 0) {
      break_if(within(guard, add(Opcode::bit_not, {read(is_active_)})));
    }
    return loop;
  }

  void break_if(Id condition) {
    if_then(condition, [&] { add(Opcode::break_loop); });
  }

  /// Adds `region` so that it takes effect only if `guard` holds, but its barriers always.
  void split(const Region& region, Id guard) {
    Region piece;
    for (const Id id : region) {
      const bool is_inert =
          source[id].category() == Category::declaration || source[id].code == Opcode::constant;
      if (control_[id]) {
        add_guarded(std::exchange(piece, {}), guard);
        const int earlier_jumps = continues_ + returns_;
        guard_ = guard;
        rewrite_region({id});
        if (continues_ + returns_ > earlier_jumps) guard = within(guard, read(is_active_));
      } else if (is_inert || guard == no_id) {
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
      variables[id] =
          variable(Type::value(value.element, value.shape, Scope::item), source[id].name);
      write(variables[id], constant(value.element, 0));
    }
    if_then(guard, [&] {
      rewrite_region(piece);
      for (const auto& [id, variable] : variables) write(variable, mapped(id));
    });
    for (const auto& [id, variable] : variables) carried_[id] = read(variable);
  }

  std::vector<int> uses_;  ///< Outside the pieces added so far.
  std::vector<bool> control_;
  std::map<Id, Id> carried_;
  Id guard_ = no_id;      ///< Of the barrier's control that is being rewritten.
  Id is_active_ = no_id;  ///< A variable: whether the work-item has not returned or continued.
  int depth_ = 0;         ///< Of loops.
  int returns_ = 0;       ///< So far.
  int continues_ = 0;     ///< So far, of the innermost loop.
};

}  // namespace

Function hoist_barriers(Function function, const Target& target) {
  if (!must_serialise(function, target)) return function;
  return remove_dead_code(BarrierHoister{function}.hoist(), target);
}

}  // namespace tw::passes
