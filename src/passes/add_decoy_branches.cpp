#include <algorithm>
#include <utility>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace tw::passes {
namespace {

/// PoCL 5 mishandles two shapes of control flow in kernels that have barriers. Its optimiser
/// decides whether they arise, so the only sure way to rule them out is a branch that it cannot
/// remove. No decoy is ever taken.
class DecoyAdder : public Rewriter {
 public:
  explicit DecoyAdder(const Function& from) : Rewriter{from} { fork_at_entry(); }

 private:
  /// It notes, by address, the instructions that are the same in all work-items, and then replaces
  /// some. One that reuses such an address has the last work-item's value after a barrier. The
  /// survey ends at the first branch that may differ between work-items and has two arms.
  void fork_at_entry() {
    sink_ = array(i32, {1}, "decoy", {Space::local});
    add(Opcode::comment, {}, Text{{"Branches to `decoy` are never taken. They steer the driver."}});
    if_else(
        is_negative(add(Opcode::local_id, {}, Axis{0})), [&] { touch_sink(Atomic::exchange); },
        [&] { add_detour(); });
  }

  /// It crashes if, in a loop, a barrier follows a branch whose arms both end in branches of their
  /// own. Those can come from any built-in function.
  Id rewrite(Id id, Op op) override {
    if (op.code == Opcode::barrier && is_in_loop_ && may_follow_branch()) add_detour();
    const bool was_in_loop = std::exchange(is_in_loop_, is_in_loop_ || op.is_loop());
    const Id copy = keep(id, std::move(op));
    is_in_loop_ = was_in_loop;
    return copy;
  }

  [[nodiscard]] bool may_follow_branch() {
    return !current().empty() && function()[current().back()].code != Opcode::barrier;
  }

  /// On a condition that none of the kernel's own can imply.
  void add_detour() {
    const Id columns = add(Opcode::group_count, {}, Axis{0});
    const Id layers = add(Opcode::group_count, {}, Axis{2});
    if_then(is_negative(add(Opcode::bit_or, {columns, layers})), [&] { touch_sink(Atomic::add); });
  }

  Id is_negative(Id value) { return add(Opcode::lt, {value, index_constant(0)}); }

  /// An optimiser neither drops an atomic nor merges two of different kinds.
  void touch_sink(Atomic how) {
    add(Opcode::atomic_flat, {sink_, index_constant(0), constant(i32, 1)}, Flat{.atomic = how});
  }

  Id sink_ = no_id;
  bool is_in_loop_ = false;
};

}  // namespace

Function add_decoy_branches(const Function& function, const Target& target) {
  const auto is_barrier = [](const Op& op) { return op.code == Opcode::barrier; };
  const bool is_needed = target.faults.barriers && std::ranges::any_of(function.ops, is_barrier);
  return is_needed ? DecoyAdder{function}.run() : function;
}

}  // namespace tw::passes
