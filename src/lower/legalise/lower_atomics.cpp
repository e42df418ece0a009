#include "ir/combiner.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/vectors.hpp"
#include "target/features.hpp"

namespace tw::passes {
namespace {

class AtomicLowerer : public Rewriter {
 public:
  AtomicLowerer(const Function& from, const Target& target) : Rewriter{from}, target_{target} {}

 private:
  Id rewrite(Id id, Op op) override {
    if (op.code != Opcode::atomic_flat) return keep(id, std::move(op));
    if (takes_turns_ && (*this)[op.operands[0]].code == Opcode::array) {
      const Id old = load_flat(*this, op.operands[0], op.operands[1]);
      store_flat(*this, op.operands[0], op.operands[1], updated(op, old));
      return old;
    }
    return is_native(op) ? keep(id, std::move(op)) : retry(op);
  }

  [[nodiscard]] bool is_native(const Op& op) const {
    const std::size_t bytes = size_of(op.type.element);
    const Atomic atomic = op.get<Flat>().atomic;
    if (!is_float(op.type.element) || (atomic == Atomic::exchange && bytes >= 4)) return true;
    return atomic == Atomic::add && features_.narrowest_atomic_sum != 0 &&
           bytes >= features_.narrowest_atomic_sum;
  }

  Id updated(const Op& op, Id old) {
    const Atomic atomic = op.get<Flat>().atomic;
    if (const std::optional<Opcode> code = combiner_of(atomic))
      return add(*code, {old, op.operands[2]});
    if (atomic == Atomic::exchange) return op.operands[2];
    return add(Opcode::select, {add(Opcode::eq, {old, op.operands[3]}), op.operands[2], old});
  }

  Id retry(const Op& op) {
    const auto perform = [&](Atomic atomic, std::vector<Id> values) {
      values.insert(values.begin(), {op.operands[0], op.operands[1]});
      return add(Opcode::atomic_flat, std::move(values), Flat{.atomic = atomic});
    };
    // A wrong first guess only costs a round. A CPU can read without a race, and far more cheaply.
    const Id zero = constant(op.type.element, 0);
    const Id guess = declare_variable(
        *this, "old", features_.has_atomic_loads ? perform(Atomic::load, {zero}) : zero);
    add_region(Opcode::loop, {}, [&] {
      const Id expected = read(guess);
      const Id found = perform(Atomic::compare_exchange, {updated(op, expected), expected});
      // By bits, or a NaN would never match.
      const DataType bits = unsigned_of_size(size_of(op.type.element));
      if_then(add(Opcode::eq, {bitcast(found, bits), bitcast(expected, bits)}),
              [&] { add(Opcode::break_loop); });
      write(guess, found);
    });
    return read(guess);
  }

  const Target& target_;
  target::Features features_ = target::features_of(target_);
  /// The work-items of a group run one after the other, from barrier to barrier.
  bool takes_turns_ = items_per_group(source) == 1 ||
                      (features_.serialises_groups && source.contains(Opcode::barrier));
};

}  // namespace

Function lower_atomics(Function function, const Target& target) {
  if (!function.contains(Opcode::atomic_flat)) return function;
  return AtomicLowerer{function, target}.run();
}

}  // namespace tw::passes
