#include "writer/nibble_access.hpp"

#include <algorithm>

#include "analysis/index_ranges.hpp"
#include "analysis/statement.hpp"
#include "writer/reinterpret.hpp"

namespace tw::writer {
namespace {

namespace operand = ir::operand;

bool is_even(const Emitter& emit, Id coordinate) {
  ir::Function& function = emit.builder().function();
  // The ranges of tile origins follow from the cover.
  function.signature = std::make_shared<const ir::Signature>(emit.state().signature);
  return ir::IndexRanges{function}[coordinate].is_multiple_of(2);
}

/// Whether the tile's last axis runs along whole bytes, whose two halves go the same way.
bool moves_whole_bytes(const Emitter& emit, const std::vector<Id>& operands,
                       const ir::Access& access) {
  const auto [axis, low, high] = access.axes.back();
  if (axis < 0 || axis != rank_of(access.shape) - 1 || access.shape[axis] % 2 != 0 ||
      low == ir::Border::clamp || high == ir::Border::clamp)
    return false;
  for (int position = operand::mask; position < std::ssize(operands); ++position) {
    if (position != operand::value &&
        !ir::is_constant_along(emit.builder().function(), operands[position], axis))
      return false;
  }
  return is_even(emit, operands.back());
}

/// Half of an even coordinate. Undoing a cover's doubling keeps work in place provable.
Id halved(const Emitter& emit, Id coordinate) {
  const ir::Op op = emit.builder()[coordinate];
  if (const auto known = ir::splat_of(op)) return emit.index_constant(as_int(*known) / 2);
  if (op.code == Opcode::add && is_even(emit, op.operands[0]) && is_even(emit, op.operands[1])) {
    const Id first = halved(emit, op.operands[0]);
    return emit.apply(Opcode::add, {first, halved(emit, op.operands[1])});
  }
  for (int side = 0; op.code == Opcode::mul && side < 2; ++side) {
    if (ir::splat_of(emit.builder()[op.operands[side]]) && is_even(emit, op.operands[side]))
      return emit.apply(Opcode::mul, {op.operands[1 - side], halved(emit, op.operands[side])});
  }
  return emit.apply(Opcode::div, {coordinate, emit.index_constant(2)});
}

/// Makes such an access move the bytes instead. Its value is left to the caller.
void address_bytes(const Emitter& emit, std::vector<Id>& operands, ir::Access& access) {
  access.shape.back() /= 2;
  for (int position = operand::mask; position < std::ssize(operands); ++position) {
    Id& each = operands[position];
    if (position == operand::value || emit.shape(each).empty()) continue;
    // A view of what was broadcast stays visibly constant along the rows.
    const ir::Op spread = emit.builder()[each];
    const Shape from = spread.code == Opcode::broadcast ? emit.shape(spread.operands[0]) : Shape{2};
    each = from.empty() || from.back() == 1
               ? emit.fit(spread.operands[0], access.shape, "an operand")
               : emit.slice(each, dense_slice(Shape(access.shape.size(), 0)), access.shape);
  }
  operands.back() = halved(emit, operands.back());
}

/// The byte whose halves are both `nibble`.
Id doubled(const Emitter& emit, Id nibble) {
  ir::Builder& builder = emit.builder();
  if (const auto known = ir::splat_of(builder[nibble]))
    return builder.constant(u8, (known->bits() & 15) * 17);
  return emit.apply(Opcode::mul,
                    {builder.cast(builder.bitcast(nibble, u4), u8), emit.constant(u8, 17)});
}

/// Loads each element's own byte.
Id load_one_by_one(const Emitter& emit, std::vector<Id> operands, ir::Access access) {
  ir::Builder& builder = emit.builder();
  const DataType type = emit.element(operands[operand::value]);
  auto& [tile_axis, low, high] = access.axes.back();
  Id at = operands.back();
  if (tile_axis >= 0) at = emit.apply(Opcode::add, {at, emit.iota(access.shape, tile_axis)});
  tile_axis = -1;
  const Id one = emit.index_constant(1);
  if (low == ir::Border::clamp) at = emit.apply(Opcode::max, {at, emit.index_constant(0)});
  if (high == ir::Border::clamp) {
    const Id size =
        emit.extent(operands[operand::memory], static_cast<int>(access.axes.size()) - 1);
    at = emit.apply(Opcode::min, {at, emit.apply(Opcode::sub, {size, one})});
  }
  operands.back() = emit.apply(Opcode::shr, {at, one});
  operands[operand::value] = doubled(emit, operands[operand::value]);
  const Id bytes = builder.add(Opcode::load, std::move(operands), std::move(access));
  const Id half = builder.cast(emit.apply(Opcode::bit_and, {at, one}), u8);
  const Id shift = emit.apply(Opcode::mul, {half, emit.constant(u8, 4)});
  return builder.bitcast(builder.cast(emit.apply(Opcode::shr, {bytes, shift}), u4), type);
}

}  // namespace

Id load_nibbles(const Emitter& emit, std::vector<Id> operands, ir::Access access) {
  const Id fill = operands[operand::value];
  if (!emit.shape(fill).empty() || !moves_whole_bytes(emit, operands, access))
    return load_one_by_one(emit, std::move(operands), std::move(access));
  address_bytes(emit, operands, access);
  operands[operand::value] = doubled(emit, fill);
  const Id bytes = emit.builder().add(Opcode::load, std::move(operands), std::move(access));
  return reinterpret_as(emit, bytes, emit.element(fill));
}

void store_nibbles(const Emitter& emit, std::vector<Id> operands, ir::Access access) {
  const Id value = operands[operand::value];
  if (!moves_whole_bytes(emit, operands, access)) {
    emit.refuse(
        "'{}' has two {} in a byte, and a store must write both: its rows need an even length, a "
        "scalar start that is visibly even, such as 2 * i, and no mask that varies along them",
        emit.builder()[operands[operand::memory]].name, name_of(emit.element(value)));
  }
  operands[operand::value] =
      emit.shape(value).empty() ? doubled(emit, value) : reinterpret_as(emit, value, u8);
  address_bytes(emit, operands, access);
  emit.builder().add(Opcode::store, std::move(operands), std::move(access));
}

}  // namespace tw::writer
