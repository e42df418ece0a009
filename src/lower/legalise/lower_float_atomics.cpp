#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

class AtomicLowerer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (op.code != Opcode::atomic_flat || !is_float(op.type.element))
      return keep(id, std::move(op));
    switch (op.get<Flat>().atomic) {
      case Atomic::add: return retry(op, Opcode::add);
      case Atomic::min: return retry(op, Opcode::min);
      case Atomic::max: return retry(op, Opcode::max);
      default: return keep(id, std::move(op));
    }
  }

  Id retry(const Op& atomic, Opcode combiner) {
    // A wrong first guess only costs a round, and a plain read would race with other atomics.
    const Id guess = declare_variable(*this, "old", constant(f32, 0));
    const Id loop = add(Opcode::loop);
    Region body = collect([&] {
      const Id expected = read(guess);
      const Id desired = add(combiner, {expected, atomic.operands[2]});
      const Id found =
          add(Opcode::atomic_flat, {atomic.operands[0], atomic.operands[1], desired, expected},
              Flat{.atomic = Atomic::compare_exchange});
      // By bits, or a NaN would never match.
      const Id matched = add(Opcode::eq, {bitcast(found, u32), bitcast(expected, u32)});
      if_then(matched, [&] { add(Opcode::break_loop); });
      write(guess, found);
    });
    function()[loop].regions = {std::move(body)};
    return read(guess);
  }
};

}  // namespace

Function lower_float_atomics(Function function, const Target& /*target*/) {
  if (!function.contains(Opcode::atomic_flat)) return function;
  return AtomicLowerer{function}.run();
}

}  // namespace tw::passes
