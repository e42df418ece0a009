#include <utility>
#include <vector>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace tw::passes {
namespace {

bool is_jump(const Op& op) {
  return op.code == Opcode::break_loop || op.code == Opcode::continue_loop;
}

/// Such a driver makes a loop over the work-items of the code between two barriers. It goes wrong
/// where that code crosses the edge of a branch or a loop that decides which barrier comes next.
/// All work-items take those edges together, so a barrier may stand at each.
class BarrierEncloser : public Rewriter {
 public:
  explicit BarrierEncloser(const Function& from) : Rewriter{from}, decides_(from.ops.size()) {
    mark(from.body, false);
  }

 private:
  /// Whether `region` holds a barrier, or a jump in a loop that does.
  bool mark(const Region& region, bool loop_has_barrier) {
    bool found = false;
    for (const Id id : region) {
      const Op& op = source[id];
      const bool jumps_decide = op.is_loop() ? has_barrier(op.regions[0]) : loop_has_barrier;
      for (const Region& inner : op.regions) {
        if (mark(inner, jumps_decide)) decides_[id] = true;
      }
      found = found || decides_[id] || op.code == Opcode::barrier || (is_jump(op) && jumps_decide);
    }
    return found;
  }

  [[nodiscard]] bool has_barrier(const Region& region) const {
    bool found = false;
    source.walk(region, [&](Id id) { found = found || source[id].code == Opcode::barrier; });
    return found;
  }

  void end_with_barrier() {
    if (current().empty()) return;
    const Op& last = function()[current().back()];
    if (last.code == Opcode::barrier || last.code == Opcode::return_kernel || is_jump(last)) return;
    add(Opcode::barrier, {}, Fence{false});
  }

  Id rewrite(Id id, Op op) override {
    const bool was_inside = std::exchange(is_inside_, decides_[id]);
    if (decides_[id] || (was_inside && is_jump(op))) end_with_barrier();
    const Id copy = keep(id, std::move(op));
    if (decides_[id]) end_with_barrier();
    is_inside_ = was_inside;
    return copy;
  }

  void rewrite_region(const Region& region) override {
    Rewriter::rewrite_region(region);
    if (is_inside_) end_with_barrier();
  }

  std::vector<bool> decides_;
  bool is_inside_ = false;  ///< Directly in a region of an operation that decides.
};

}  // namespace

Function enclose_barriers(const Function& function, const Target& target) {
  return target.faults.barriers ? BarrierEncloser{function}.run() : function;
}

}  // namespace tw::passes
