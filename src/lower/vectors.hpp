#pragma once

#include <array>
#include <vector>

#include "ir/builder.hpp"

/// In lowered code a value is a vector, or a scalar that stands for any number of equal components.
namespace tw::passes {

/// The shape of a vector of `width`, or of a scalar.
[[nodiscard]] inline Shape vector_shape(std::int64_t width) {
  return width > 1 ? Shape{width} : Shape{};
}

inline ir::Id component_of(ir::Builder& builder, ir::Id value, int component) {
  if (builder.type(value).is_scalar()) return value;
  return builder.add(ir::Opcode::extract, {value}, ir::Component{component});
}

/// The vector whose components `make(component)` gives.
template <class Make>
ir::Id build_vector(ir::Builder& builder, std::int64_t width, const Make& make) {
  std::vector<ir::Id> components;
  components.reserve(width);
  for (int component = 0; component < width; ++component) components.push_back(make(component));
  return width == 1 ? components.front() : builder.add(ir::Opcode::pack, std::move(components));
}

/// `count` components of a vector, `step` apart.
inline ir::Id components_of(ir::Builder& builder, ir::Id value, std::int64_t first,
                            std::int64_t count, std::int64_t step = 1) {
  if (count == 1 || builder.type(value).is_scalar())
    return component_of(builder, value, static_cast<int>(first));
  return builder.add(ir::Opcode::slice, {value}, ir::Slice{{first}, {step}},
                     ir::Type::value(builder.element(value), {count}));
}

/// The even components of two vectors that follow each other, and their odd ones.
inline std::array<ir::Id, 2> deinterleave(ir::Builder& builder, ir::Id first, ir::Id second) {
  const std::int64_t half = builder.type(first).shape[0] / 2;
  const auto from = [&](std::int64_t start) {
    return builder.add(ir::Opcode::pack, {components_of(builder, first, start, half, 2),
                                          components_of(builder, second, start, half, 2)});
  };
  return {from(0), from(1)};
}

/// An element-wise operation on vectors, as one on each component.
inline ir::Id by_components(ir::Builder& builder, const ir::Op& op) {
  return build_vector(builder, op.type.shape[0], [&](int component) {
    std::vector<ir::Id> operands = op.operands;
    for (ir::Id& operand : operands) operand = component_of(builder, operand, component);
    return builder.add(op.code, std::move(operands));
  });
}

/// A variable of one work-item.
inline ir::Id declare_variable(ir::Builder& builder, std::string name, ir::Id initial,
                               std::int64_t width = 1) {
  const ir::Type type =
      ir::Type::value(builder.element(initial), vector_shape(width), ir::Scope::item);
  const ir::Id variable = builder.variable(type, std::move(name));
  builder.write(variable, initial);
  return variable;
}

inline ir::Id load_flat(ir::Builder& builder, ir::Id memory, ir::Id offset, std::int64_t width = 1,
                        bool aligned = true) {
  return builder.add(ir::Opcode::load_flat, {memory, offset}, ir::Flat{aligned},
                     ir::Type::value(builder.element(memory), vector_shape(width)));
}

inline void store_flat(ir::Builder& builder, ir::Id memory, ir::Id offset, ir::Id value,
                       std::int64_t width = 1, bool aligned = true) {
  const ir::Id components = builder.broadcast(value, vector_shape(width));
  builder.add(ir::Opcode::store_flat, {memory, offset, components}, ir::Flat{aligned});
}

/// A flat load or store as one for each component: `load(offset)` or `store(offset, value)`.
template <class Load, class Store>
ir::Id access_by_components(ir::Builder& builder, const ir::Op& access, const Load& load,
                            const Store& store) {
  const std::int64_t width = moved_width(builder.function(), access);
  const auto offset_of = [&](int component) {
    return builder.add(ir::Opcode::add, {access.operands[1], builder.index_constant(component)});
  };
  if (access.code == ir::Opcode::load_flat)
    return build_vector(builder, width, [&](int component) { return load(offset_of(component)); });
  for (int component = 0; component < width; ++component) {
    const ir::Id offset = offset_of(component);
    store(offset, component_of(builder, access.operands[2], component));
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
