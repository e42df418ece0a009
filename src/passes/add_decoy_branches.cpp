#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"
#include "passes/vectors.hpp"

namespace tw::passes {
namespace {

/// PoCL keeps only the last work-item's copy of a value past a barrier if it takes the value to be
/// the same in all. It wrongly takes that of a loop's counter where work-items leave the loop at
/// different times, and version 5 of any instruction that has the address of a freed, uniform one.
/// Version 5 also crashes if a barrier in a loop follows a branch whose arms both end in branches.
///
/// Its optimiser and its built-in functions decide where those shapes arise, so what rules them out
/// is a branch that it cannot remove. No decoy is ever taken.
class DecoyAdder : public Rewriter {
 public:
  explicit DecoyAdder(const Function& from)
      : Rewriter{from}, last_use_(from.ops.size()), is_plain_(from.ops.size()) {
    from.walk([&](Id id) {
      for (const Id operand : from[id].operands) last_use_[operand] = id;
      is_plain_[id] = needs_no_branch(from[id]);
    });
    fork_at_entry();
  }

 private:
  /// Ids, arguments and the arithmetic on them, which PoCL judges rightly.
  [[nodiscard]] bool needs_no_branch(const Op& op) const {
    if (op.category() == Category::declaration || op.category() == Category::source) return true;
    if (op.code == Opcode::for_range) return true;
    return op.category() == Category::elementwise && op.code != Opcode::select &&
           (op.type.element == index || op.type.element == boolean) &&
           std::ranges::all_of(op.operands, [&](Id operand) { return is_plain_[operand]; });
  }

  /// PoCL's search for uniform instructions, before it frees any, ends at the first branch that has
  /// two arms and may differ between work-items.
  void fork_at_entry() {
    sink_ = array(i32, {1}, "decoy", {Space::local});
    add(Opcode::comment, {}, Text{{"Branches to `decoy` are never taken. They steer the driver."}});
    if_else(
        is_negative(add(Opcode::local_id, {}, Axis{0})), [&] { touch_sink(Atomic::exchange); },
        [&] { if_then(never(), [&] { touch_sink(Atomic::add); }); });
  }

  /// A barrier stands before whatever holds one, so a stretch never has to span regions.
  void rewrite_region(const Region& region) override {
    Region stretch;
    for (const Id id : region) {
      if (source[id].code != Opcode::barrier) {
        stretch.push_back(id);
      } else if (!stretch.empty()) {
        end_stretch(std::exchange(stretch, {}), id);
      }
      Rewriter::rewrite_region({id});
    }
  }

  Id rewrite(Id id, Op op) override {
    for (std::size_t position = 0; position < op.operands.size(); ++position) {
      const auto found = carried_.find(source[id].operands[position]);
      if (found != carried_.end()) op.operands[position] = found->second;
    }
    // Where a loop may not run, PoCL takes a barrier that stands alone before a branch as reason to
    // put another in an arm of that branch. Two are not alone, and it merges them afterwards.
    if (op.code == Opcode::barrier && !loops_.empty()) add(op);
    if (!op.is_loop()) return keep(id, std::move(op));
    loops_.push_back(id);
    const Id copy = keep(id, std::move(op));
    loops_.pop_back();
    return copy;
  }

  /// With a decoy that overwrites all that the stretch has made for the code past `barrier`.
  void end_stretch(const Region& stretch, Id barrier) {
    std::map<Id, Id> variables;  // By the value that each carries.
    std::set<Id> written;
    source.walk(stretch, [&](Id id) {
      if (!is_plain_[id] && last_use_[id] > barrier) {
        variables[id] =
            slot(Type::value(source.type(id).element, source.type(id).shape, Scope::item),
                 source[id].name);
        write(variables[id], mapped(id));
      }
      if (source[id].effect() == Effect::reads) return;
      for (const Id operand : source[id].operands) {
        const bool outlives_iteration = !loops_.empty() && operand < loops_.back();
        const bool is_needed_later = last_use_[operand] > barrier || outlives_iteration;
        if (is_needed_later && is_private(source[operand])) written.insert(operand);
      }
    });
    // The decoy before a loop and the last one in it must differ, or they merge into another loop.
    constexpr std::array kinds{Atomic::add, Atomic::bit_or, Atomic::bit_xor, Atomic::bit_and};
    if_then(never(), [&] {
      const Id unknown = touch_sink(kinds.at(loops_.size() % kinds.size()));
      for (const auto& [value, variable] : variables) clear(variable);
      for (const Id memory : written) {
        if (source[memory].code == Opcode::slot) {
          clear(mapped(memory));
        } else {
          store_flat(*this, mapped(memory), cast(unknown, index),
                     constant(source.type(memory).element, 0), source[memory].get<Storage>().lanes);
        }
      }
    });
    for (const auto& [value, variable] : variables) carried_[value] = read(variable);
  }

  [[nodiscard]] static bool is_private(const Op& op) {
    return op.has<Storage>() && op.get<Storage>().space == Space::item;
  }

  void clear(Id variable) { write(variable, constant(element(variable), 0)); }

  /// No condition of the kernel's own implies this one.
  Id never() {
    const Id columns = add(Opcode::group_count, {}, Axis{0});
    return is_negative(add(Opcode::bit_or, {columns, add(Opcode::group_count, {}, Axis{2})}));
  }

  Id is_negative(Id value) { return add(Opcode::lt, {value, index_constant(0)}); }

  /// An optimiser neither drops an atomic nor merges two of different kinds.
  Id touch_sink(Atomic how) {
    return add(Opcode::atomic_flat, {sink_, index_constant(0), constant(i32, 1)},
               Flat{.atomic = how});
  }

  std::vector<Id> last_use_;
  std::vector<bool> is_plain_;
  std::map<Id, Id> carried_;
  Id sink_ = no_id;
  std::vector<Id> loops_;  ///< Around what is being rewritten, the innermost last.
};

}  // namespace

Function add_decoy_branches(const Function& function, const Target& target) {
  const auto is_barrier = [](const Op& op) { return op.code == Opcode::barrier; };
  const bool is_needed = target.faults.barriers && std::ranges::any_of(function.ops, is_barrier);
  return is_needed ? DecoyAdder{function}.run() : function;
}

}  // namespace tw::passes
