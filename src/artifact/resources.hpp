#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "ir/launch.hpp"
#include "tilewright/resource.hpp"
#include "tilewright/target.hpp"

/// How arguments reach a kernel on each target. Descriptors and printers both ask here.
namespace tw::artifact {

/// The resource in one `role` of the argument at `position`, not yet placed. `function` has its
/// assumptions.
[[nodiscard]] Resource describe(const ir::Function& function, const Target& target, int position,
                                Resource::Role role, int axis = 0);

/// Sorts resources as `GeneratedKernel` lists them, and gives them their bindings and offsets.
void place(std::vector<Resource>& resources, const Target& target);

/// The size of the block of scalars, which is 0 if there are none.
[[nodiscard]] std::size_t scalar_bytes(std::span<const Resource> resources);

/// Fills that block from checked arguments.
void pack_scalars(std::span<const Resource> resources,
                  std::span<const ir::LaunchArgument> arguments, std::span<std::byte> block);

}  // namespace tw::artifact
