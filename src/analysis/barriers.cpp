#include "analysis/barriers.hpp"
#include "target/features.hpp"

#include <algorithm>

namespace tw::ir {
namespace {

bool is_barrier_or_return(const Op& op) {
  return op.code == Opcode::barrier || op.code == Opcode::return_kernel;
}

/// Says whether it marked anything.
bool mark_control(const Function& function, const Region& region, bool in_marked_loop,
                  std::vector<bool>& marks) {
  bool found = false;
  for (const Id id : region) {
    const Op& op = function[id];
    const bool leaves_iteration = op.code == Opcode::break_loop || op.code == Opcode::continue_loop;
    bool is_marked = is_barrier_or_return(op) || (leaves_iteration && in_marked_loop);
    if (op.is_loop()) {
      function.walk(op.regions[0], [&](Id inner) {
        is_marked = is_marked || is_barrier_or_return(function[inner]);
      });
    }
    const bool within = op.is_loop() ? is_marked : in_marked_loop;
    for (const Region& inner : op.regions) {
      if (mark_control(function, inner, within, marks)) is_marked = true;
    }
    marks[id] = is_marked;
    found = found || is_marked;
  }
  return found;
}

/// An intrinsic with no effect is plain arithmetic, such as a dot product of bytes.
bool needs_own_item(const Op& op) {
  return op.code == Opcode::shuffle ||
         (op.code == Opcode::intrinsic && op.effect() != Effect::none);
}

}  // namespace

std::vector<bool> find_barrier_control(const Function& function) {
  std::vector<bool> marks(function.ops.size());
  mark_control(function, function.body, false, marks);
  return marks;
}

bool has_faulty_barriers(const Function& function, const Target& target) {
  return target::features_of(target).serialises_groups && items_per_group(function) > 1;
}

bool must_serialise(const Function& function, const Target& target) {
  return has_faulty_barriers(function, target) &&
         std::ranges::count(function.ops, Opcode::barrier, &Op::code) > 0 &&
         std::ranges::none_of(function.ops, needs_own_item);
}

}  // namespace tw::ir
