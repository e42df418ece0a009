#include "tilewright/generated_kernel.hpp"

#include <algorithm>
#include <cstring>

#include "abi/aliasing.hpp"
#include "abi/resources.hpp"
#include "ir/kernel_internals.hpp"
#include "support/packing.hpp"

namespace tw {
namespace {

void check_narrow_grid(std::array<std::int64_t, 3> groups, std::array<int, 3> items,
                       SourceLocation location) {
  for (std::size_t dimension = 0; dimension < groups.size(); ++dimension) {
    if (groups[dimension] <= std::int64_t{UINT32_MAX} / items[dimension]) continue;
    fail(location, "{} groups of {} in dimension {} pass the 32 bits of the target's positions",
         groups[dimension], items[dimension], dimension);
  }
}

}  // namespace

LaunchPlan GeneratedKernel::plan(const std::vector<std::variant<TensorGeometry, Scalar>>& arguments,
                                 SourceLocation location) const {
  std::vector<const void*> separate;
  for (const auto& argument : arguments) {
    if (std::holds_alternative<TensorGeometry>(argument)) separate.push_back(&argument);
  }
  return plan(arguments, separate, location);
}

LaunchPlan GeneratedKernel::plan(const std::vector<std::variant<TensorGeometry, Scalar>>& arguments,
                                 const std::vector<const void*>& memories,
                                 SourceLocation location) const {
  const ir::Function& function = KernelInternals::function(interface_);
  const ir::Signature& signature = *function.signature;
  const auto tensors = std::ranges::count_if(
      arguments, [](const auto& each) { return std::holds_alternative<TensorGeometry>(each); });
  if (std::ssize(memories) != tensors)
    fail(location, "a plan for {} tensors takes as many memories, not {}", tensors,
         memories.size());
  auto next_memory = memories.begin();
  const auto given = abi::insert_owned(signature, arguments, location, [&](int position) {
    return TensorGeometry{signature.arguments[position].type.shape};
  });
  std::vector<abi::LaunchArgument> described;
  for (const auto& argument : given) {
    const auto position = static_cast<int>(described.size());
    if (const auto* geometry = std::get_if<TensorGeometry>(&argument)) {
      const ir::Argument& declared = signature.arguments[position];
      const void* memory = declared.owned ? declared.owned.get() : *next_memory++;
      described.emplace_back(abi::describe_tensor(declared.name, declared.declared_element(),
                                                  *geometry, ir::assumed_format(function, position),
                                                  memory, location));
    } else {
      described.emplace_back(std::get<Scalar>(argument));
    }
  }
  abi::check_arguments(signature, described, location);
  abi::check_aliasing(function, described, location);
  abi::check_assumptions(function, described, location);

  LaunchPlan plan{abi::count_groups(function, described, location),
                  std::vector<std::byte>(abi::scalar_bytes(resources_))};
  if (function.assumptions && function.assumptions->has_narrow_grid)
    check_narrow_grid(plan.group_counts, group_size_, location);
  abi::pack_scalars(resources_, described, plan.scalars);
  abi::pack_grid(resources_, {}, plan.group_counts, plan.scalars);
  return plan;
}

std::vector<std::byte> GeneratedKernel::owned_bytes(const Resource& resource) const {
  const std::vector<ir::Argument>& declared =
      KernelInternals::function(interface_).signature->arguments;
  if (resource.role != Resource::Role::memory || resource.argument < 0 ||
      resource.argument >= std::ssize(declared) || !declared[resource.argument].owned) {
    return {};
  }
  const ir::Argument& argument = declared[resource.argument];
  const std::vector<std::byte>& packed = *argument.owned;
  const std::size_t texel_bytes = texel_components * size_of(argument.type.element);
  if (packed.empty()) return std::vector<std::byte>(texel_bytes);  // No API has empty memories.
  if (argument.format != Storage::single_texture_2d) return packed;

  // Only textures of four components are everywhere.
  const std::size_t pixel_bytes = argument.type.shape.back() * size_of(argument.type.element);
  std::vector<std::byte> texels(packed.size() / pixel_bytes * texel_bytes);
  for (std::size_t pixel = 0; pixel * pixel_bytes < packed.size(); ++pixel)
    std::memcpy(&texels[pixel * texel_bytes], &packed[pixel * pixel_bytes], pixel_bytes);
  return texels;
}

}  // namespace tw
