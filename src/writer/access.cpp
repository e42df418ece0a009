#include <optional>

#include "tilewright/kernel_writer.hpp"
#include "writer/addressing.hpp"
#include "writer/nibble_access.hpp"

namespace tw {
namespace {

using namespace writer;

std::vector<Id> use_coordinates(const Emitter& emit, const Coords& at) {
  std::vector<Id> ids;
  for (const Operand& each : at) ids.push_back(emit.use_as_index(each, "a coordinate"));
  return ids;
}

/// The sampler's scope, or else that of an operand that has one, or else the default.
ir::Scope choose_scope(const Emitter& emit, const Sampler& sampler,
                       const std::vector<Id>& operands) {
  if (const auto& scope = HandleInternals::settings(sampler).scope) return scope_in_ir(*scope);
  for (const Id id : operands) {
    if (emit.scope(id) != ir::Scope::uniform) return emit.scope(id);
    // The only uniform variables that a user holds are the scalars of a group.
    if (emit.builder()[id].code == Opcode::variable) return ir::Scope::group;
  }
  return emit.state().default_scope;
}

/// The operands of a load, store or atomic, in the IR's order.
std::vector<Id> operands_of(Id memory, Id value, const Addressing& addressing) {
  std::vector<Id> operands{memory, addressing.mask, value};
  operands.insert(operands.end(), addressing.coordinates.begin(), addressing.coordinates.end());
  return operands;
}

void check_element(const Emitter& emit, Id memory, Id value, std::string_view role) {
  if (emit.element(value) == emit.stored_element(memory)) return;
  emit.refuse("'{}' holds {}, but {} is {}; convert with cast", emit.builder()[memory].name,
              name_of(emit.stored_element(memory)), role, name_of(emit.element(value)));
}

Id emit_load(const Emitter& emit, const AccessRequest& request, const Sampler& sampler,
             const Place* destination) {
  const DataType type = emit.stored_element(request.memory);
  const std::optional<Operand>& given_fill = HandleInternals::settings(sampler).fill;
  const Id fill = given_fill ? emit.use(*given_fill, type) : emit.builder().constant(type, 0);
  check_element(emit, request.memory, fill, "the fill value");

  Addressing addressing = address(emit, request, sampler);
  std::vector<Id> operands =
      operands_of(request.memory, emit.fit(fill, request.shape, "a fill value"), addressing);
  std::vector<Id> scoped = operands;
  if (destination != nullptr) scoped.insert(scoped.begin(), emit.use(destination->variable));
  ir::Access access{request.shape, choose_scope(emit, sampler, scoped), std::move(addressing.axes)};

  const Id loaded = emit.is_packed(request.memory)
                        ? load_nibbles(emit, std::move(operands), std::move(access))
                        : emit.builder().add(Opcode::load, std::move(operands), std::move(access));
  if (destination == nullptr || !addressing.replaces) return loaded;
  return emit.apply(Opcode::select, {*addressing.replaces, loaded, emit.read(*destination)});
}

/// A store or an atomic, which moves the shape that its values and coordinates broadcast to.
struct Update {
  Opcode code;
  Id memory;
  Id value;
  ir::Atomic atomic = ir::Atomic::add;
  std::optional<Id> expected{};
};

Id emit_update(const Emitter& emit, const Update& update, const Coords& at,
               const Sampler& sampler) {
  check_element(emit, update.memory, update.value, "the value");
  const Direction direction =
      update.code == Opcode::store ? Direction::to_memory : Direction::both_ways;
  AccessRequest request{direction, update.memory, use_coordinates(emit, at), {}};
  std::vector<Id> shaped = request.coordinates;
  shaped.insert(shaped.begin(), {update.value, update.expected.value_or(update.value)});
  request.shape = emit.common_shape(shaped);

  Addressing addressing = address(emit, request, sampler);
  std::vector<Id> operands =
      operands_of(update.memory, emit.fit(update.value, request.shape, "a value"), addressing);
  if (update.expected) operands.push_back(emit.fit(*update.expected, request.shape, "a value"));
  ir::Access access{request.shape, choose_scope(emit, sampler, operands),
                    std::move(addressing.axes), update.atomic};
  if (!emit.is_packed(update.memory))
    return emit.builder().add(update.code, std::move(operands), std::move(access));
  store_nibbles(emit, std::move(operands), std::move(access));
  return ir::no_id;
}

ir::Atomic atomic_in_ir(Atomic operation) {
  switch (operation) {
    case Atomic::add: return ir::Atomic::add;
    case Atomic::min: return ir::Atomic::min;
    case Atomic::max: return ir::Atomic::max;
    case Atomic::bit_and: return ir::Atomic::bit_and;
    case Atomic::bit_or: return ir::Atomic::bit_or;
    case Atomic::bit_xor: return ir::Atomic::bit_xor;
    case Atomic::exchange: break;
  }
  return ir::Atomic::exchange;
}

void check_atomic_type(const Emitter& emit, DataType type, bool takes_floats) {
  if (is_integer(type) ? size_of(type) >= 4 : takes_floats && is_float(type) && !is_low_bit(type))
    return;
  emit.refuse("this operation takes i32, u32, i64 or u64{}, not {}",
              takes_floats ? ", or floats of 16 bits or more" : "", name_of(type));
}

}  // namespace

Value KernelWriter::load(const TensorOperand& tensor, const Coords& at, const Shape& shape,
                         const Sampler& sampler, SourceLocation location) {
  const Emitter emit{"load", state_, location};
  AccessRequest request{Direction::to_value, emit.use(tensor), use_coordinates(emit, at), shape};
  if (shape.empty()) {
    request.shape = emit.common_shape(request.coordinates);
    request.has_shape_of_coordinates = true;
  }
  return emit.value(emit_load(emit, request, sampler, nullptr));
}

void KernelWriter::load(const Tile& destination, const TensorOperand& tensor, const Coords& at,
                        const Sampler& sampler, SourceLocation location) {
  const Emitter emit{"load", state_, location};
  const Place& place = HandleInternals::place(destination);
  const AccessRequest request{Direction::to_tile, emit.use(tensor), use_coordinates(emit, at),
                              place.shape};
  check_element(emit, request.memory, emit.use(place.variable), "the tile");
  emit.write(place, emit_load(emit, request, sampler, &place));
}

void KernelWriter::store(const TensorOperand& tensor, const Operand& value, const Coords& at,
                         const Sampler& sampler, SourceLocation location) {
  const Emitter emit{"store", state_, location};
  const Id memory = emit.use(tensor);
  const DataType type = emit.stored_element(memory);
  Id stored = emit.use(value, type);
  if (is_float(type) && is_float(emit.element(stored))) stored = emit.builder().cast(stored, type);
  emit_update(emit, {Opcode::store, memory, stored}, at, sampler);
}

Value KernelWriter::atomic(Atomic operation, const TensorOperand& tensor, const Operand& value,
                           const Coords& at, const Sampler& sampler, SourceLocation location) {
  const Emitter emit{"atomic", state_, location};
  const Id memory = emit.use(tensor);
  const DataType type = emit.stored_element(memory);
  const bool is_bitwise =
      operation == Atomic::bit_and || operation == Atomic::bit_or || operation == Atomic::bit_xor;
  check_atomic_type(emit, type, !is_bitwise);
  const Update update{Opcode::atomic, memory, emit.use(value, type), atomic_in_ir(operation)};
  return emit.value(emit_update(emit, update, at, sampler));
}

Value KernelWriter::atomic_compare_exchange(const TensorOperand& tensor, const Operand& expected,
                                            const Operand& desired, const Coords& at,
                                            const Sampler& sampler, SourceLocation location) {
  const Emitter emit{"atomic_compare_exchange", state_, location};
  const Id memory = emit.use(tensor);
  const DataType type = emit.stored_element(memory);
  check_atomic_type(emit, type, false);
  const Id compared = emit.use(expected, type);
  check_element(emit, memory, compared, "the expected value");
  const Update update{Opcode::atomic, memory, emit.use(desired, type), ir::Atomic::compare_exchange,
                      compared};
  return emit.value(emit_update(emit, update, at, sampler));
}

}  // namespace tw
