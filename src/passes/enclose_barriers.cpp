#include <utility>
#include <vector>

#include "passes/analysis/barriers.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace tw::passes {
namespace {

/// Such a driver makes a loop over the work-items of the code between two barriers. It goes wrong
/// where that code crosses the edge of a branch or a loop that decides which barrier comes next.
/// After hoist_barriers those are loops and their breaks, which all work-items take together, so a
/// barrier may stand at each.
class BarrierEncloser : public Rewriter {
 public:
  explicit BarrierEncloser(const Function& from)
      : Rewriter{from}, control_{find_barrier_control(from)} {}

 private:
  void end_with_barrier() {
    if (current().empty()) return;
    const Opcode last = function()[current().back()].code;
    if (last != Opcode::barrier && last != Opcode::break_loop)
      add(Opcode::barrier, {}, Fence{false});
  }

  Id rewrite(Id id, Op op) override {
    const bool decides = control_[id] && op.code != Opcode::barrier;
    const Id outer = std::exchange(decider_, decides ? id : no_id);
    if (decides) end_with_barrier();
    const Id copy = keep(id, std::move(op));
    if (decides) end_with_barrier();
    decider_ = outer;
    return copy;
  }

  void rewrite_region(const Region& region) override {
    const bool decides = decider_ != no_id;
    if (decides && source[decider_].is_loop() && source[region.front()].code != Opcode::barrier) {
      add(Opcode::barrier, {}, Fence{false});
    }
    Rewriter::rewrite_region(region);
    if (decides) end_with_barrier();
  }

  std::vector<bool> control_;
  Id decider_ = no_id;  ///< The operation whose region this is, if that decides.
};

}  // namespace

Function enclose_barriers(const Function& function, const Target& target) {
  return target.faults.barriers ? BarrierEncloser{function}.run() : function;
}

}  // namespace tw::passes
