#include <optional>

#include "tilewright/operations.hpp"
#include "writer/combiner.hpp"
#include "writer/combiner_region.hpp"
#include "writer/lines.hpp"

namespace tw {
namespace {

using namespace writer;

Value with_opcode(Opcode code, Opcode combiner, Lines lines) {
  const DataType type = lines.emit.element(lines.tile);
  if (type == boolean) lines.emit.refuse("it takes numbers, not bool; convert with cast");
  if (combiner == Opcode::add)
    lines.tile = lines.emit.builder().cast(lines.tile, accumulator_of(type));
  const ir::Reduction reduction{combiner, lines.axis};
  return lines.emit.value(lines.emit.builder().add(code, {lines.tile}, reduction));
}

/// Nothing if the combiner does not fit in a region.
std::optional<Value> with_region(Opcode code, const Combiner& combiner, const Lines& lines) {
  std::optional<TracedCombiner> traced = trace_combiner(lines.emit, combiner, lines.tile);
  if (!traced) return std::nullopt;
  std::vector<Id> operands = std::move(traced->captures);
  operands.insert(operands.begin(), lines.tile);
  const ir::Reduction reduction{traced->region, lines.axis};
  return lines.emit.value(lines.emit.builder().add(code, std::move(operands), reduction));
}

Value find_extreme(Opcode code, const Lines& lines) {
  return lines.emit.value(lines.emit.builder().add(code, {lines.tile}, ir::Axis{lines.axis}));
}

// A combiner that reads tables or has control flow is called on whole tiles, once for each step.

/// Each step combines neighbouring pairs, and so halves the lines.
Value reduce_by_halving(Lines& lines, const Combiner& combiner) {
  const Emitter& emit = lines.emit;
  std::optional<Id> tail;  // All that odd lengths have left over, which follows what remains.
  for (std::int64_t length = lines.length(); length > 1; length /= 2) {
    if (length % 2 == 1) {
      const Id last = lines.take(1, length - 1);
      tail = tail ? call_combiner(emit, combiner, last, *tail) : last;
    }
    const Id even = lines.take(length / 2, 0, 2);
    const Id odd = lines.take(length / 2, 1, 2);
    lines.tile = call_combiner(emit, combiner, even, odd);
  }
  return emit.value(tail ? call_combiner(emit, combiner, lines.tile, *tail) : lines.tile);
}

/// After the step for a distance, each element has absorbed twice that many.
Value scan_by_doubling(Lines& lines, const Combiner& combiner) {
  const Emitter& emit = lines.emit;
  const std::int64_t length = lines.length();
  const Id partial = emit.builder().variable(emit.builder().type(lines.tile), "scan");
  emit.builder().write(partial, lines.tile);
  for (std::int64_t distance = 1; distance < length; distance *= 2) {
    const Id earlier = lines.take(length - distance, 0);
    const Id later = lines.take(length - distance, distance);
    const Id combined = call_combiner(emit, combiner, earlier, later);
    emit.builder().add(Opcode::write, {partial, combined}, lines.positions(distance));
    lines.tile = emit.builder().read(partial);
  }
  return emit.value(lines.tile);
}

}  // namespace

Value reduce_sum(const Operand& x, int axis) {
  return with_opcode(Opcode::reduce, Opcode::add, {"reduce_sum", x, axis});
}
Value reduce_min(const Operand& x, int axis) {
  return with_opcode(Opcode::reduce, Opcode::min, {"reduce_min", x, axis});
}
Value reduce_max(const Operand& x, int axis) {
  return with_opcode(Opcode::reduce, Opcode::max, {"reduce_max", x, axis});
}

Value reduce(const Operand& x, int axis, const Combiner& combine) {
  Lines lines{"reduce", x, axis};
  const std::optional<Value> result = with_region(Opcode::reduce, combine, lines);
  return result ? *result : reduce_by_halving(lines, combine);
}

Value argmin(const Operand& x, int axis) {
  return find_extreme(Opcode::argmin, {"argmin", x, axis});
}
Value argmax(const Operand& x, int axis) {
  return find_extreme(Opcode::argmax, {"argmax", x, axis});
}

Value scan_sum(const Operand& x, int axis) {
  return with_opcode(Opcode::scan, Opcode::add, {"scan_sum", x, axis});
}
Value scan_min(const Operand& x, int axis) {
  return with_opcode(Opcode::scan, Opcode::min, {"scan_min", x, axis});
}
Value scan_max(const Operand& x, int axis) {
  return with_opcode(Opcode::scan, Opcode::max, {"scan_max", x, axis});
}

Value scan(const Operand& x, int axis, const Combiner& combine) {
  Lines lines{"scan", x, axis};
  const std::optional<Value> result = with_region(Opcode::scan, combine, lines);
  return result ? *result : scan_by_doubling(lines, combine);
}

}  // namespace tw
