#include "lower/legalise/texels.hpp"

#include <algorithm>

#include "ir/borders.hpp"
#include "lower/rewriter.hpp"
#include "lower/vectors.hpp"
#include "support/packing.hpp"
#include "target/carriers.hpp"

namespace tw::passes {
namespace {

constexpr std::int64_t component_bits = 2;
static_assert(1 << component_bits == texel_components);

std::vector<std::vector<int>> digits_of(const Function& function, Id memory) {
  return texel_digits(format_of(function, memory), function.type(memory).rank());
}

/// The image's coordinates, or a buffer's one.
std::vector<Id> locate_texel(Builder& builder, Id memory, const std::vector<Id>& coordinates) {
  const int channel_axis = builder.type(memory).rank() - 1;
  const auto slice_of = [&](Id channel) {
    return builder.add(Opcode::shr, {channel, builder.index_constant(component_bits)});
  };
  std::vector<Id> position;
  for (const std::vector<int>& digits : digits_of(builder.function(), memory)) {
    Id number = builder.index_constant(0);
    for (const int axis : digits) {
      Id size = builder.add(Opcode::size, {memory}, Axis{axis});
      Id digit = coordinates[axis];
      if (axis == channel_axis) {
        size = slice_of(
            builder.add(Opcode::add, {size, builder.index_constant(texel_components - 1)}));
        digit = slice_of(digit);
      }
      number = builder.add(Opcode::add, {builder.add(Opcode::mul, {number, size}), digit});
    }
    position.push_back(number);
  }
  return position;
}

Id component_number(Builder& builder, Id channel) {
  return builder.add(Opcode::bit_and, {channel, builder.index_constant(texel_components - 1)});
}

Id pick_component(Builder& builder, Id texel, Id component) {
  Id picked = component_of(builder, texel, 0);
  for (int other = 1; other < texel_components; ++other) {
    const Id is_it = builder.add(Opcode::eq, {component, builder.index_constant(other)});
    picked = builder.add(Opcode::select, {is_it, component_of(builder, texel, other), picked});
  }
  return picked;
}

/// A coordinate that is scaled, or cut to 32 bits, must first come near, or it could wrap around
/// into the texture.
Id keep_outside(Builder& builder, Id memory, int axis, Id coordinate) {
  const auto is_alone = [&](const std::vector<int>& digits) { return digits == std::vector{axis}; };
  if (bytes_of(builder.function(), index) == 4 &&
      std::ranges::any_of(digits_of(builder.function(), memory), is_alone)) {
    return coordinate;
  }
  const Id size = builder.add(Opcode::size, {memory}, Axis{axis});
  return builder.add(Opcode::min,
                     {builder.add(Opcode::max, {coordinate, builder.index_constant(-1)}), size});
}

}  // namespace

bool has_free_border(const Function& function, const Target& target, const Op& access, int axis) {
  const Id memory = access.operands[operand::memory];
  const tw::Storage storage = format_of(function, memory).storage();
  const auto [tile_axis, low, high] = access.get<Access>().axes[axis];
  if (access.code != Opcode::load || !target.images.zero_border ||
      object_type_of(storage) != ObjectType::texture || axis == function.type(memory).rank() - 1 ||
      redirects({tile_axis, low, high}) || (low != Border::fill && high != Border::fill)) {
    return false;
  }
  const std::optional<Scalar> fill = splat_of(function[access.operands[operand::value]]);
  std::vector<std::vector<int>> coordinates = digits_of(function, memory);
  if (storage == tw::Storage::texture_array) coordinates.pop_back();  // A layer is clamped.
  return fill && fill->bits() == 0 &&
         std::ranges::any_of(coordinates, [&](const std::vector<int>& digits) {
           return !digits.empty() && digits.front() == axis;
         });
}

Id emit_texel_offset(Builder& builder, Id memory, const std::vector<Id>& coordinates,
                     std::int64_t width) {
  const Id texel = locate_texel(builder, memory, coordinates).front();
  const Id start = builder.add(Opcode::mul, {texel, builder.index_constant(texel_components)});
  return width > 1
             ? start
             : builder.add(Opcode::add, {start, component_number(builder, coordinates.back())});
}

Id emit_image_access(Builder& builder, const Target& target, const Op& access,
                     std::vector<Id> coordinates) {
  const Id image = access.operands[operand::memory];
  const DataType element = builder.element(image);
  const DataType held = element == bf16 ? u16 : element;
  const DataType components = target::texel_of(element, target);
  Texel texel;
  for (int axis = 0; axis < std::ssize(coordinates); ++axis) {
    if (!has_free_border(builder.function(), target, access, axis)) continue;
    texel.bordered = true;
    coordinates[axis] = keep_outside(builder, image, axis, coordinates[axis]);
  }
  std::vector<Id> operands = locate_texel(builder, image, coordinates);
  if (access.code == Opcode::store) {
    const Id value =
        builder.cast(builder.bitcast(access.operands[operand::value], held), components);
    operands.insert(operands.begin(), {image, builder.broadcast(value, {texel_components})});
    builder.add(Opcode::store_texel, std::move(operands));
    return no_id;
  }
  operands.insert(operands.begin(), image);
  Id loaded = builder.add(Opcode::load_texel, std::move(operands), texel, Type::value(components));
  if (access.get<Access>().shape.empty())
    loaded = pick_component(builder, loaded, component_number(builder, coordinates.back()));
  return builder.bitcast(builder.cast(loaded, held), element);
}

}  // namespace tw::passes
