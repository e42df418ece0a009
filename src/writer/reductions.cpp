#include <optional>

#include "tilewright/operations.hpp"
#include "writer/combiner.hpp"

namespace tw {
namespace {

using namespace writer;

using Combine = std::function<Id(Id earlier, Id later)>;

/// A tile, and the axis along which a call works on it.
struct Lines {
  Lines(std::string_view call, const Operand& x, int given_axis)
      : emit{call, {x}},
        tile{emit.use(x)},
        axis{emit.axis(given_axis, rank_of(emit.shape(tile)))} {}

  [[nodiscard]] std::int64_t length() const { return emit.shape(tile)[axis]; }

  /// The positions `start`, `start + step`... of each line.
  [[nodiscard]] ir::Slice positions(std::int64_t start, std::int64_t step = 1) const {
    ir::Slice slice = dense_slice(Shape(emit.shape(tile).size(), 0));
    slice.start[axis] = start;
    slice.step[axis] = step;
    return slice;
  }
  [[nodiscard]] Id take(std::int64_t count, std::int64_t start, std::int64_t step = 1) const {
    Shape shape = emit.shape(tile);
    shape[axis] = count;
    return emit.slice(tile, positions(start, step), shape);
  }

  /// Refuses bool, and widens what is about to be summed.
  void prepare_for(Opcode combiner) {
    const DataType type = emit.element(tile);
    if (type == boolean) emit.refuse("it takes numbers, not bool; convert with cast");
    if (combiner == Opcode::add) tile = emit.builder().cast(tile, accumulator_of(type));
  }

  Emitter emit;
  Id tile;
  int axis;
};

Value reduce_with(Opcode combiner, Lines lines) {
  lines.prepare_for(combiner);
  const ir::Reduction reduction{combiner, lines.axis};
  return lines.emit.value(lines.emit.builder().add(Opcode::reduce, {lines.tile}, reduction));
}

Value find_extreme(Opcode code, const Lines& lines) {
  return lines.emit.value(lines.emit.builder().add(code, {lines.tile}, ir::Axis{lines.axis}));
}

/// After the step for a distance, each element has absorbed twice that many.
Value scan_by_doubling(Lines& lines, const Combine& combine) {
  const Emitter& emit = lines.emit;
  const std::int64_t length = lines.length();
  if (length == 1) return emit.value(lines.tile);

  const Id partial = emit.builder().variable(emit.builder().type(lines.tile), "scan");
  emit.builder().write(partial, lines.tile);
  for (std::int64_t distance = 1; distance < length; distance *= 2) {
    const Id earlier = lines.take(length - distance, 0);
    const Id later = lines.take(length - distance, distance);
    const Id combined = combine(earlier, later);
    emit.builder().add(Opcode::write, {partial, combined}, lines.positions(distance));
    lines.tile = emit.builder().read(partial);
  }
  return emit.value(lines.tile);
}

Value scan_with(Opcode combiner, Lines lines) {
  lines.prepare_for(combiner);
  return scan_by_doubling(lines, [&](Id a, Id b) { return lines.emit.apply(combiner, {a, b}); });
}

}  // namespace

Value matmul(const Operand& a, const Operand& b, Precision precision) {
  const Emitter emit{"matmul", {a, b}};
  std::vector<Id> operands = emit.use_together({a, b});
  operands.push_back(emit.builder().constant(accumulator_of(emit.element(operands[0])), 0));
  return emit.value(emit.builder().add(Opcode::matmul, std::move(operands),
                                       ir::Product{.allows_tf32 = precision == Precision::tf32}));
}

Value reduce_sum(const Operand& x, int axis) {
  return reduce_with(Opcode::add, {"reduce_sum", x, axis});
}
Value reduce_min(const Operand& x, int axis) {
  return reduce_with(Opcode::min, {"reduce_min", x, axis});
}
Value reduce_max(const Operand& x, int axis) {
  return reduce_with(Opcode::max, {"reduce_max", x, axis});
}

/// Only neighbours are combined, so the combiner need not be commutative.
Value reduce(const Operand& x, int axis, const Combiner& combine) {
  Lines lines{"reduce", x, axis};
  const Emitter& emit = lines.emit;
  std::optional<Id> tail;  // All that odd lengths have left over, which follows what remains.
  for (std::int64_t length = lines.length(); length > 1; length /= 2) {
    if (length % 2 == 1) {
      const Id last = lines.take(1, length - 1);
      tail = tail ? call_combiner(emit, combine, last, *tail) : last;
    }
    const Id even = lines.take(length / 2, 0, 2);
    const Id odd = lines.take(length / 2, 1, 2);
    lines.tile = call_combiner(emit, combine, even, odd);
  }
  return emit.value(tail ? call_combiner(emit, combine, lines.tile, *tail) : lines.tile);
}

Value argmin(const Operand& x, int axis) {
  return find_extreme(Opcode::argmin, {"argmin", x, axis});
}
Value argmax(const Operand& x, int axis) {
  return find_extreme(Opcode::argmax, {"argmax", x, axis});
}

Value scan_sum(const Operand& x, int axis) { return scan_with(Opcode::add, {"scan_sum", x, axis}); }
Value scan_min(const Operand& x, int axis) { return scan_with(Opcode::min, {"scan_min", x, axis}); }
Value scan_max(const Operand& x, int axis) { return scan_with(Opcode::max, {"scan_max", x, axis}); }

Value scan(const Operand& x, int axis, const Combiner& combine) {
  Lines lines{"scan", x, axis};
  return scan_by_doubling(lines,
                          [&](Id a, Id b) { return call_combiner(lines.emit, combine, a, b); });
}

}  // namespace tw
