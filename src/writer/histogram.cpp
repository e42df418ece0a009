#include "tilewright/operations.hpp"
#include "writer/emitter.hpp"

namespace tw {
namespace {

using namespace writer;

/// The group counts with atomics on local memory.
Id count_together(const Emitter& emit, Id numbers, std::int64_t bins) {
  ir::Builder& out = emit.builder();
  const Id counts = out.array(i32, {bins}, "counts", {.space = ir::Space::local});
  const std::vector<Id> whole{counts, out.constant(true), out.constant(0), out.index_constant(0)};
  const ir::Access row{{bins}, ir::Scope::group, {{0}}};
  out.add(Opcode::store, whole, row);
  out.add(Opcode::atomic, {counts, whole[1], out.constant(1), numbers},
          ir::Access{emit.shape(numbers), ir::Scope::group, {{}}});
  return out.add(Opcode::load, whole, row);
}

/// A work-item compares each element with all the bins, which can then stay in registers.
Id count_alone(const Emitter& emit, Id numbers, std::int64_t bins) {
  ir::Builder& out = emit.builder();
  const std::int64_t count = element_count(emit.shape(numbers));
  const Id row = emit.reshape(numbers, {count});
  const Id counts = out.variable(ir::Type::value(i32, {bins}, emit.scope(numbers)), "counts");
  out.write(counts, out.constant(0));
  out.for_range(
      out.index_constant(0), out.index_constant(count), out.index_constant(1), {}, [&](Id place) {
        const Id number = out.add(Opcode::gather, {row, place});
        const Id is_own = out.cast(emit.apply(Opcode::eq, {emit.iota({bins}, 0), number}), i32);
        out.write(counts, emit.apply(Opcode::add, {out.read(counts), is_own}));
      });
  return out.read(counts);
}

}  // namespace

Value histogram(const Operand& x, std::int64_t bins) {
  const Emitter emit{"histogram", {x}};
  if (bins < 1) emit.refuse("it needs at least one bin, not {}", bins);
  const Id numbers = emit.use_as_index(x, "each element");
  const bool is_shared = emit.scope(numbers) == ir::Scope::group;
  return emit.value(is_shared ? count_together(emit, numbers, bins)
                              : count_alone(emit, numbers, bins));
}

}  // namespace tw
