#pragma once

#include <vector>

#include "ir/builder.hpp"

/// In lowered code a value is a vector, or a scalar that stands for any number of equal lanes.
namespace tw::passes {

/// The shape of a vector of `width`, or of a scalar.
[[nodiscard]] inline Shape vector_shape(std::int64_t width) {
  return width > 1 ? Shape{width} : Shape{};
}

inline ir::Id lane_of(ir::Builder& builder, ir::Id value, int lane) {
  if (builder.type(value).is_scalar()) return value;
  return builder.add(ir::Opcode::extract, {value}, ir::Axis{lane});
}

/// The vector whose lanes `make(lane)` gives.
template <class Make>
ir::Id build_vector(ir::Builder& builder, std::int64_t width, const Make& make) {
  std::vector<ir::Id> lanes;
  lanes.reserve(width);
  for (int lane = 0; lane < width; ++lane) lanes.push_back(make(lane));
  return width == 1 ? lanes.front() : builder.add(ir::Opcode::pack, std::move(lanes));
}

/// An element-wise operation on vectors, as one on each lane.
inline ir::Id lane_by_lane(ir::Builder& builder, const ir::Op& op) {
  return build_vector(builder, op.type.shape[0], [&](int lane) {
    std::vector<ir::Id> operands = op.operands;
    for (ir::Id& operand : operands) operand = lane_of(builder, operand, lane);
    return builder.add(op.code, std::move(operands));
  });
}

/// A variable of one work-item.
inline ir::Id declare_variable(ir::Builder& builder, std::string name, ir::Id initial,
                               std::int64_t width = 1) {
  const ir::Type type =
      ir::Type::value(builder.element(initial), vector_shape(width), ir::Scope::item);
  const ir::Id slot = builder.slot(type, std::move(name));
  builder.write(slot, initial);
  return slot;
}

inline ir::Id load_flat(ir::Builder& builder, ir::Id memory, ir::Id offset, std::int64_t width = 1,
                        bool aligned = true) {
  return builder.add(ir::Opcode::load_flat, {memory, offset}, ir::Flat{aligned},
                     ir::Type::value(builder.element(memory), vector_shape(width)));
}

inline void store_flat(ir::Builder& builder, ir::Id memory, ir::Id offset, ir::Id value,
                       std::int64_t width = 1, bool aligned = true) {
  const ir::Id lanes = builder.broadcast(value, vector_shape(width));
  builder.add(ir::Opcode::store_flat, {memory, offset, lanes}, ir::Flat{aligned});
}

/// A flat load or store as one for each lane: `load(offset)` or `store(offset, value)`.
template <class Load, class Store>
ir::Id access_by_lanes(ir::Builder& builder, const ir::Op& access, const Load& load,
                       const Store& store) {
  const std::int64_t width = moved_width(builder.function(), access);
  const auto offset_of = [&](int lane) {
    return builder.add(ir::Opcode::add, {access.operands[1], builder.index_constant(lane)});
  };
  if (access.code == ir::Opcode::load_flat)
    return build_vector(builder, width, [&](int lane) { return load(offset_of(lane)); });
  for (int lane = 0; lane < width; ++lane) {
    const ir::Id offset = offset_of(lane);
    store(offset, lane_of(builder, access.operands[2], lane));
  }
  return ir::no_id;
}

/// `for (name = 0; name < count; ++name) body(name)`, with an unrolling hint, or no loop for one
/// step.
template <class Body>
void count_to(ir::Builder& builder, std::int64_t count, const char* name, std::int64_t unroll,
              const Body& body) {
  const ir::Id zero = builder.index_constant(0);
  if (count == 1) return body(zero);
  const ir::Id end = builder.index_constant(count);
  builder.for_range(zero, end, builder.index_constant(1), ir::Loop{.unroll = unroll},
                    [&](ir::Id counter) { body(builder.named(counter, name)); });
}

}  // namespace tw::passes
