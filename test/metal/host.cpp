#include "metal/host.hpp"

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ir/kernel_access.hpp"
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

/// The tensors by their positions among all arguments. Of those that the kernel owns, a host
/// remembers the shape and format that it gave to `with_owned`.
std::map<int, HostTensor> tensors_of(const Kernel& kernel, const Arguments& arguments) {
  std::map<int, HostTensor> tensors;
  auto given = arguments.begin();
  int position = 0;
  for (const ir::Argument& declared : KernelAccess::function(kernel).signature->arguments) {
    if (declared.owned) {
      tensors.emplace(position, HostTensor{.type = declared.type.element,
                                           .memory = {},
                                           .shape = declared.type.shape,
                                           .format = declared.format.value_or(TensorFormat{})});
    } else if (const auto* array = std::get_if<Array>(&*given++)) {
      tensors.emplace(position, array->tensor());
    }
    ++position;
  }
  return tensors;
}

TextureKind texture_kind(Resource::Kind kind) {
  switch (kind) {
    case Resource::Kind::image_buffer: return TextureKind::buffer;
    case Resource::Kind::image_3d: return TextureKind::volume;
    case Resource::Kind::image_array: return TextureKind::layers;
    default: return TextureKind::plane;
  }
}

Channel channel_of(DataType type) {
  if (type == f16 || type == f32) return Channel::floating;
  return is_signed_integer(type) ? Channel::signed_integer : Channel::unsigned_integer;
}

stand_in::Texture texture_of(const Resource& resource, const HostTensor& tensor) {
  const auto [x, y, z] = tensor.format.extents(tensor.shape);
  const bool is_single = tensor.format.storage() == Storage::single_texture_2d;
  return {tensor.memory.data(),
          texture_kind(resource.kind),
          channel_of(resource.type),
          static_cast<int>(size_of(resource.type)),
          is_single ? static_cast<int>(tensor.shape.back()) : 4,
          {static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)}};
}

void run_on_stand_in(const Kernel& kernel, const Target& target, const Arguments& arguments) {
  const GeneratedKernel generated =
      generate(kernel, target, {.facts = true_facts(kernel, arguments)});
  std::vector<std::variant<TensorGeometry, Scalar>> described;
  for (const auto& argument : arguments) {
    if (const auto* array = std::get_if<Array>(&argument)) {
      const HostTensor& tensor = array->tensor();
      described.emplace_back(TensorGeometry{tensor.shape, tensor.strides, tensor.offset});
    } else {
      described.emplace_back(std::get<Scalar>(argument));
    }
  }
  LaunchPlan plan = generated.plan(described);

  std::map<int, HostTensor> tensors = tensors_of(kernel, arguments);
  std::map<int, std::vector<std::byte>> uploaded;
  stand_in::Launch launch{};
  for (const Resource& resource : generated.resources()) {
    if (resource.kind == Resource::Kind::scalar) {
      launch.buffers[resource.binding] = {true, plan.scalars.data(), plan.scalars.size()};
      continue;
    }
    HostTensor& tensor = tensors.at(resource.argument);
    if (const std::span<const std::byte> owned = generated.owned_bytes(resource); !owned.empty())
      tensor.memory = uploaded[resource.argument] = {owned.begin(), owned.end()};
    if (resource.kind == Resource::Kind::buffer) {
      launch.buffers[resource.binding] = {true, tensor.memory.data(), tensor.memory.size()};
    } else {
      launch.textures[resource.binding] = texture_of(resource, tensor);
    }
  }
  dispatch(library_of(generated), launch, plan.group_counts, generated.group_size());
}

}  // namespace

Backend backend(const Target& target) {
  return {.name = "the stand-in for Metal", .target = target, .host = run_on_stand_in};
}

}  // namespace tw::test::metal
