#include "metal/host.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ir/kernel_internals.hpp"
#include "ir/signature.hpp"
#include "metal/dispatch.hpp"
#include "support/types.hpp"
#include "tilewright/generate.hpp"

namespace tw::test::metal {
namespace {

using stand_in::Channel;
using stand_in::TextureKind;

/// Tests run one source on many inputs.
const Library& library_of(const GeneratedKernel& generated) {
  static std::map<std::string, Library> built;
  return built.try_emplace(generated.source(), generated.source(), generated.entry_point())
      .first->second;
}

/// The tensors that are passed, by their positions among all arguments.
std::map<int, HostTensor> tensors_of(const Kernel& kernel, const Arguments& arguments) {
  std::map<int, HostTensor> tensors;
  auto given = arguments.begin();
  int position = 0;
  for (const ir::Argument& declared : KernelInternals::function(kernel).signature->arguments) {
    if (const auto* array = declared.owned ? nullptr : std::get_if<Array>(&*given++))
      tensors.emplace(position, array->tensor());
    ++position;
  }
  return tensors;
}

TextureKind texture_kind(Resource::Kind kind) {
  switch (kind) {
    case Resource::Kind::image_buffer: return TextureKind::buffer;
    case Resource::Kind::texture_3d: return TextureKind::volume;
    case Resource::Kind::texture_array: return TextureKind::layers;
    default: return TextureKind::plane;
  }
}

Channel channel_of(DataType type) {
  if (type == f16 || type == f32) return Channel::floating;
  return is_signed_integer(type) ? Channel::signed_integer : Channel::unsigned_integer;
}

/// A tensor's memory, as a device would hold it.
struct Held {
  std::span<std::byte> bytes;
  std::array<std::int64_t, 3> extents{};
  int lanes = 4;
};

Held held_as(const Resource& resource, const HostTensor& tensor) {
  if (resource.kind == Resource::Kind::buffer) return {tensor.memory};
  const bool is_single = resource.format == Storage::single_texture_2d;
  return {tensor.memory, resource.format.extents(tensor.shape),
          is_single ? static_cast<int>(tensor.shape.back()) : 4};
}

stand_in::Texture texture_of(const Resource& resource, const Held& image) {
  const auto [x, y, z] = image.extents;
  return {image.bytes.data(),
          texture_kind(resource.kind),
          channel_of(resource.type),
          static_cast<int>(size_of(resource.type)),
          image.lanes,
          {static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)}};
}

void run_on_stand_in(const Kernel& kernel, const Target& target, const Arguments& arguments) {
  const GeneratedKernel generated =
      generate(kernel, target, {.facts = true_facts(kernel, arguments)});
  std::vector<std::variant<TensorGeometry, Scalar>> described;
  std::vector<const void*> memories;
  for (const auto& argument : arguments) {
    if (const auto* array = std::get_if<Array>(&argument)) {
      const HostTensor& tensor = array->tensor();
      described.emplace_back(TensorGeometry{tensor.shape, tensor.strides, tensor.offset});
      memories.push_back(tensor.memory.data());
    } else {
      described.emplace_back(std::get<Scalar>(argument));
    }
  }
  LaunchPlan plan = generated.plan(described, memories);

  const std::map<int, HostTensor> tensors = tensors_of(kernel, arguments);
  std::map<int, std::vector<std::byte>> uploaded;
  stand_in::Launch launch{};
  for (const Resource& resource : generated.resources()) {
    if (resource.kind == Resource::Kind::scalar) {
      launch.buffers[resource.binding] = {true, plan.scalars.data(), plan.scalars.size()};
      continue;
    }
    std::vector<std::byte>& owned = uploaded[resource.argument] = generated.owned_bytes(resource);
    const Held memory = owned.empty() ? held_as(resource, tensors.at(resource.argument))
                                      : Held{owned, resource.extents};
    if (resource.kind == Resource::Kind::buffer) {
      launch.buffers[resource.binding] = {true, memory.bytes.data(), memory.bytes.size()};
    } else {
      launch.textures[resource.binding] = texture_of(resource, memory);
    }
  }
  dispatch(library_of(generated), launch, plan.group_counts, generated.group_size());
}

}  // namespace

Backend backend(const Target& target) {
  return {.name = "the stand-in for Metal", .target = target, .host = run_on_stand_in};
}

}  // namespace tw::test::metal
