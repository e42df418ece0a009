#include "abi/resources.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <tuple>

#include "support/packing.hpp"
#include "target/carriers.hpp"

namespace tw::abi {
namespace {

using Kind = Resource::Kind;
using Role = Resource::Role;

Kind kind_of(Storage storage) {
  switch (storage) {
    case Storage::buffer: return Kind::buffer;
    case Storage::image_buffer: return Kind::image_buffer;
    case Storage::texture_3d: return Kind::texture_3d;
    case Storage::texture_array: return Kind::texture_array;
    default: return Kind::texture_2d;
  }
}

Resource describe_memory(const ir::Function& function, const Target& target, int position) {
  const ir::Argument& argument = function.signature->arguments[position];
  const TensorFormat format = ir::bound_format(function, position);
  const DataType element = is_low_bit(argument.type.element) ? u8 : argument.type.element;
  Resource memory{argument.name, Role::memory, kind_of(format.storage()), element, position};
  if (argument.written) memory.access = argument.read ? AccessMode::read_write : AccessMode::write;
  memory.space = argument.space;
  memory.format = ir::assumed_format(function, position);
  if (argument.owned && is_image(format))
    memory.extents = image_extents(format, argument.type.shape);
  if (argument.space == AddressSpace::constant && target.api == Target::Api::opengl_es) {
    memory.elements = stored_elements(format, argument.type.shape);
  }
  return memory;
}

/// Resources with the same number count their bindings together.
int binding_family(const Resource& resource, Target::Api api) {
  const bool is_image = resource.kind != Kind::buffer && resource.kind != Kind::scalar;
  if (api == Target::Api::opencl) return 0;
  if (api == Target::Api::metal) return is_image ? 1 : 0;
  if (is_image) return resource.access == AccessMode::read ? 2 : 3;
  return resource.kind == Kind::scalar || resource.space == AddressSpace::constant ? 1 : 0;
}

Scalar value_of(const Resource& resource, const LaunchArgument& argument) {
  if (resource.role == Role::scalar) return std::get<Scalar>(argument);
  const auto& tensor = std::get<TensorArgument>(argument);
  if (resource.role == Role::offset) return tensor.offset;
  return (resource.role == Role::size ? tensor.shape : tensor.strides)[resource.axis];
}

}  // namespace

Resource describe(const ir::Function& function, const Target& target, int position, Role role,
                  int axis) {
  if (role == Role::memory) return describe_memory(function, target, position);
  const ir::Argument& argument = function.signature->arguments[position];
  const DataType type = role == Role::scalar ? argument.type.element : index;
  std::string name = argument.name;
  if (role == Role::offset) name += "_offset";
  if (role == Role::size) name += fmt::format("_size{}", axis);
  if (role == Role::stride) name += fmt::format("_stride{}", axis);
  return {std::move(name), role,
          Kind::scalar,    ir::device_type(function, target::carrier_of(type, target)),
          position,        axis};
}

std::optional<Resource> describe_grid(const ir::Op& op, const Target& target) {
  const bool counts = op.code == ir::Opcode::group_count;
  if (target.api != Target::Api::opengl_es ||
      (!counts && op.code != ir::Opcode::group_id && op.code != ir::Opcode::global_id)) {
    return std::nullopt;
  }
  return Resource{
      .name = fmt::format("{}{}", counts ? "group_count" : "first_group", op.dimension()),
      .role = counts ? Role::group_count : Role::first_group,
      .kind = Kind::scalar,
      .type = i32,
      .axis = op.dimension()};
}

void place(std::vector<Resource>& resources, const Target& target) {
  // The widest scalars come first, so that no language pads between them.
  std::ranges::sort(resources, {}, [](const Resource& resource) {
    const bool is_scalar = resource.kind == Kind::scalar;
    return std::tuple{is_scalar,
                      is_scalar ? -static_cast<int>(size_of(resource.type)) : 0,
                      resource.role == Role::scratch,
                      resource.argument,
                      resource.role,
                      resource.axis};
  });
  std::map<int, int> bindings;
  int bytes = 0;
  for (Resource& resource : resources) {
    int& next = bindings[binding_family(resource, target.api)];
    resource.binding = next;
    if (resource.kind == Kind::scalar) {
      resource.byte_offset = bytes;
      bytes += static_cast<int>(size_of(resource.type));
    } else {
      ++next;
    }
  }
}

std::size_t scalar_bytes(std::span<const Resource> resources) {
  std::int64_t bytes = 0;
  std::int64_t alignment = 1;
  for (const Resource& resource : resources) {
    if (resource.kind != Kind::scalar) continue;
    const auto size = static_cast<std::int64_t>(size_of(resource.type));
    bytes = resource.byte_offset + size;
    alignment = std::max(alignment, size);
  }
  return round_up(bytes, alignment);
}

void pack_scalar(const Resource& resource, Scalar value, std::span<std::byte> block) {
  static_assert(std::endian::native == std::endian::little, "a value is its bits' first bytes");
  const bool is_widened = value.type() != resource.type && is_float(value.type());
  const std::uint64_t bits = (is_widened ? convert(value, resource.type) : value).bits();
  std::memcpy(&block[resource.byte_offset], &bits, size_of(resource.type));
}

void pack_scalars(std::span<const Resource> resources, std::span<const LaunchArgument> arguments,
                  std::span<std::byte> block) {
  for (const Resource& resource : resources) {
    if (resource.kind == Kind::scalar && resource.argument >= 0)
      pack_scalar(resource, value_of(resource, arguments[resource.argument]), block);
  }
}

void pack_grid(std::span<const Resource> resources, std::array<std::int64_t, 3> first,
               std::array<std::int64_t, 3> counts, std::span<std::byte> block) {
  for (const Resource& resource : resources) {
    if (resource.role != Role::first_group && resource.role != Role::group_count) continue;
    const auto& values = resource.role == Role::first_group ? first : counts;
    const auto value = static_cast<std::int32_t>(values.at(resource.axis));
    std::memcpy(&block[resource.byte_offset], &value, sizeof value);
  }
}

}  // namespace tw::abi
