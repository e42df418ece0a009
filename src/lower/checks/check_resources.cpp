#include <algorithm>

#include "ir/signature.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/unrolling.hpp"
#include "support/limits.hpp"
#include "support/packing.hpp"

namespace tw::passes {
namespace {

std::int64_t bytes_in(Space space, const Function& function, const Op& op) {
  if (op.code != Opcode::array || op.get<Placement>().space != space) return 0;
  if (!op.operands.empty()) return 0;  // It overlays another.
  return element_count(op.type.shape) * bytes_of(function, op.type.element);
}

/// What a kernel keeps in one space.
class MemoryUse {
 public:
  MemoryUse(const Function& function, Space space) {
    function.walk([&](Id id) {
      const Op& op = function[id];
      add(bytes_in(space, function, op), op.name, op.location);
    });
  }

  void add(std::int64_t bytes, const std::string& name, SourceLocation location) {
    total_ += bytes;
    if (bytes <= largest_) return;
    largest_ = bytes;
    name_ = name;
    location_ = location;
  }

  void check(std::string_view kind, std::int64_t limit, const Target& target,
             std::string_view remedy = "use smaller tiles") const {
    if (total_ <= limit || largest_ == 0) return;
    fail(location_,
         "the kernel needs {} bytes of {}, {} of them for \"{}\", but the limit on {} is {}; {}",
         total_, kind, largest_, name_, target.name, limit, remedy);
  }

 private:
  std::int64_t total_ = 0;
  std::int64_t largest_ = 0;
  std::string name_;
  SourceLocation location_;
};

void check_constant_memory(const Function& function, const Target& target) {
  MemoryUse use{function, Space::constant};
  for (const Argument& argument : function.signature->arguments) {
    if (argument.space != AddressSpace::constant ||
        !target::features_of(target).tables_are_arguments)
      continue;
    use.add(stored_elements(*argument.format, argument.type.shape) *
                bytes_of(function, argument.type.element),
            argument.name, function.signature->location);
  }
  use.check("constant memory", target.constant_memory_bytes, target,
            "use smaller tiles, or tensors in global memory");
}

void check_private_memory(const Function& function, const Target& target) {
  const MemoryUse use{function, Space::item};
  if (target.kind != Target::Kind::cpu) {
    use.check("private memory", limits::gpu_private_bytes, target);
    return;
  }
  const std::int64_t items = items_per_group(function);
  use.check("private memory", limits::cpu_stack_bytes / items, target);
  // The driver's own frames and the compiler's spills need room on the stack too.
  constexpr std::int64_t headroom = std::int64_t{256} * 1024;
  const std::int64_t room = target.stack_bytes - std::min(target.stack_bytes / 2, headroom);
  use.check("private memory", room / items, target,
            fmt::format("its threads have stacks of {} bytes, so use smaller tiles, or start the "
                        "program under `ulimit -s 8192`",
                        target.stack_bytes));
}

int length_of(const Op& op) { return op.code == Opcode::constant ? 0 : 1; }

// In plain operations, from the build times of PoCL. It inlines math functions, and makes loops
// over the work-items of what lies between any two barriers.
constexpr int branch_effort = 16;
constexpr int math_effort = 50;
constexpr int cpu_barrier_effort = 160;

int effort_of(const Op& op, const Target& device) {
  if (!op.regions.empty()) return branch_effort;
  if (op.code == Opcode::barrier && device.kind == Target::Kind::cpu) return cpu_barrier_effort;
  return op.is(Flag::math_function) ? math_effort : length_of(op);
}

}  // namespace

std::int64_t local_bytes(const Function& function) {
  std::int64_t total = 0;
  function.walk([&](Id id) { total += bytes_in(Space::local, function, function[id]); });
  return total;
}

void check_resources(const Function& function, const Target& target) {
  MemoryUse{function, Space::local}.check("local memory", target.local_memory_bytes, target);
  check_constant_memory(function, target);
  check_private_memory(function, target);
  if (const std::int64_t length = sum_unrolled(function, function.body, length_of);
      length > limits::unrolled_operations) {
    fail(function.signature->location,
         "the kernel unrolls to {} operations, and the limit is {}; use for_range in place of C++ "
         "loops, or smaller tiles",
         length, limits::unrolled_operations);
  }
}

void check_for_device(const Function& function, const Target& device) {
  check_private_memory(function, device);
  const std::int64_t effort =
      sum_unrolled(function, function.body, [&](const Op& op) { return effort_of(op, device); });
  if (effort <= limits::build_effort) return;
  fail(
      function.signature->location,
      "the kernel would take too long to build on {}: it weighs {} operations, and the limit is {} "
      "(a branch weighs {}, a math function {} and a barrier on a CPU {}); use for_range in place "
      "of C++ loops, or smaller tiles",
      device.name, effort, limits::build_effort, branch_effort, math_effort, cpu_barrier_effort);
}

}  // namespace tw::passes
