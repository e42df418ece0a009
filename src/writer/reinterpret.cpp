#include "writer/reinterpret.hpp"

#include "support/limits.hpp"
#include "tilewright/operations.hpp"

namespace tw {
namespace writer {
namespace {

DataType bits_of(DataType type) { return is_nibble(type) ? u4 : unsigned_of_size(size_of(type)); }

/// Shifts each element of an unsigned tile once for each of its parts.
Id split(const Emitter& emit, Id tile, DataType part) {
  ir::Builder& builder = emit.builder();
  const DataType whole = emit.element(tile);
  const std::int64_t parts = bit_width_of(whole) / bit_width_of(part);
  Shape shape = emit.shape(tile);
  Shape column = rank_of(shape) < limits::rank ? shape : Shape{element_count(shape)};
  column.push_back(1);
  const Id counts =
      emit.apply(Opcode::mul, {emit.iota({parts}, 0), emit.index_constant(bit_width_of(part))});
  const Id shifted =
      emit.apply(Opcode::shr, {emit.reshape(tile, column), builder.cast(counts, whole)});
  shape.back() *= parts;
  return emit.reshape(builder.cast(shifted, part), shape);
}

Id join(const Emitter& emit, Id tile, DataType whole) {
  ir::Builder& builder = emit.builder();
  const auto join_bytes = [&](Id bytes, DataType type) {
    Shape shape = emit.shape(bytes);
    shape.back() /= static_cast<std::int64_t>(size_of(type) / size_of(emit.element(bytes)));
    return builder.add(Opcode::reinterpret, {bytes}, {}, ir::Type::value(type, shape));
  };
  if (emit.element(tile) == u4) {
    const Id pairs = join_bytes(builder.cast(tile, u8), u16);
    const Id high = emit.apply(Opcode::shr, {pairs, emit.constant(u16, 4)});
    tile = builder.cast(emit.apply(Opcode::bit_or, {pairs, high}), u8);
  }
  return whole == u8 ? tile : join_bytes(tile, whole);
}

}  // namespace

Id reinterpret_as(const Emitter& emit, Id tile, DataType type) {
  const DataType from = emit.element(tile);
  for (const DataType each : {from, type}) {
    if (each == boolean || each == index)
      emit.refuse("it takes types with a fixed bit pattern, not {}", name_of(each));
  }
  ir::Builder& builder = emit.builder();
  if (bit_width_of(from) == bit_width_of(type)) return builder.bitcast(tile, type);
  if (emit.shape(tile).empty()) tile = emit.reshape(tile, {1});
  if (const std::int64_t length = emit.shape(tile).back();
      length * bit_width_of(from) % bit_width_of(type) != 0) {
    emit.refuse("a row of {} {} is not a whole number of {}", length, name_of(from), name_of(type));
  }
  // Joining what was split would cost a shift for each part.
  std::map<Id, Id>& wholes = emit.state().split_from;
  if (const auto whole = wholes.find(tile);
      whole != wholes.end() && bit_width_of(type) >= bit_width_of(emit.element(whole->second)))
    return reinterpret_as(emit, whole->second, type);
  const Id bits = builder.bitcast(tile, bits_of(from));
  if (bit_width_of(from) < bit_width_of(type))
    return builder.bitcast(join(emit, bits, bits_of(type)), type);
  const Id parts = builder.bitcast(split(emit, bits, bits_of(type)), type);
  wholes[parts] = tile;
  return parts;
}

}  // namespace writer

Value reinterpret(const Operand& x, DataType type) {
  const writer::Emitter emit{"reinterpret", {x}};
  return emit.value(writer::reinterpret_as(emit, emit.use(x), type));
}

}  // namespace tw
