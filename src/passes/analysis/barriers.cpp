#include "passes/analysis/barriers.hpp"

#include <utility>

#include "passes/rewriter.hpp"

namespace tw::passes {
namespace {

class BarrierControl {
 public:
  explicit BarrierControl(const Function& function)
      : function_{function}, marks_(function.ops.size()) {
    function.walk([&](Id id) {
      if (function[id].code == Opcode::barrier) last_barrier_ = id;
    });
  }

  std::vector<bool> find() && {
    mark(function_.body, {});
    return std::move(marks_);
  }

 private:
  /// Whether the loops around an operation are marked.
  struct Loops {
    bool innermost = false;
    bool any = false;
  };

  /// Says whether it marked anything.
  bool mark(const Region& region, Loops loops) {
    bool found = false;
    for (const Id id : region) {
      const Op& op = function_[id];
      const bool leaves_iteration =
          op.code == Opcode::break_loop || op.code == Opcode::continue_loop;
      marks_[id] = marks_its_loop(id, loops) || (leaves_iteration && loops.innermost);
      const Loops within = op.is_loop() ? enter(op, loops) : loops;
      for (const Region& inner : op.regions) {
        if (mark(inner, within)) marks_[id] = true;
      }
      found = found || marks_[id];
    }
    return found;
  }

  [[nodiscard]] Loops enter(const Op& loop, Loops outer) const {
    bool found = false;
    function_.walk(loop.regions[0], [&](Id id) { found = found || marks_its_loop(id, outer); });
    return {.innermost = found, .any = found || outer.any};
  }

  [[nodiscard]] bool marks_its_loop(Id id, Loops loops) const {
    const Opcode code = function_[id].code;
    return code == Opcode::barrier ||
           (code == Opcode::return_kernel && (loops.any || id < last_barrier_));
  }

  const Function& function_;
  std::vector<bool> marks_;
  Id last_barrier_ = 0;
};

}  // namespace

std::vector<bool> find_barrier_control(const Function& function) {
  return BarrierControl{function}.find();
}

}  // namespace tw::passes
