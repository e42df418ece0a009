#include <algorithm>

#include "analysis/nesting.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

/// Intel's runtime for CPUs solves `3 * i == n` for the iteration that leaves a loop, and then
/// drops that exit. It cannot solve the equation once an unknown zero stands in it.
class ExitHider : public Rewriter {
 public:
  ExitHider(const Function& from, const Target& target) : Rewriter{from}, target_{target} {
    from.walk([&](Id id) {
      if (from[id].code == Opcode::break_loop || from[id].code == Opcode::return_kernel)
        exits_.push_back(id);
    });
  }

 private:
  Id rewrite(Id id, Op op) override {
    const bool is_equality = op.code == Opcode::eq || op.code == Opcode::ne;
    if (!is_equality || !op.type.is_scalar() || !is_integer(element(op.operands[0])) ||
        !is_in_loop_with_exit(id))
      return keep(id, std::move(op));
    if (zero_ == no_id)
      zero_ = at_entry([&] { return emit_unknown_zero(*this, target::features_of(target_), 0); });
    // Either side may count. The same operation on both would cancel.
    for (std::size_t position = 0; position < 2; ++position) {
      Id& operand = op.operands[position];
      operand = add(position == 0 ? Opcode::bit_xor : Opcode::bit_or,
                    {operand, cast(zero_, element(operand))});
    }
    return add(std::move(op));
  }

  [[nodiscard]] bool is_in_loop_with_exit(Id id) const {
    const Id loop = nesting_.loop_between(no_id, id);
    const auto exit = std::ranges::lower_bound(exits_, loop);
    return loop != no_id && exit != exits_.end() && *exit <= nesting_.last(loop);
  }

  const Target& target_;
  Nesting nesting_{source};
  std::vector<Id> exits_;
  Id zero_ = no_id;
};

}  // namespace

Function hide_exit_counts(Function function, const Target& target) {
  return target.faults.exit_counts ? ExitHider{function, target}.run() : std::move(function);
}

}  // namespace tw::passes
