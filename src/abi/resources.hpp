#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "abi/launch.hpp"
#include "tilewright/resource.hpp"
#include "tilewright/target.hpp"

/// How arguments reach a kernel on each target. Descriptors and printers both ask here.
namespace tw::abi {

/// The resource in one `role` of the argument at `position`, not yet placed. `function` has its
/// assumptions.
[[nodiscard]] Resource describe(const ir::Function& function, const Target& target, int position,
                                Resource::Role role, int axis = 0);

/// The resource that an operation on the grid needs where hosts split grids, if it needs one.
[[nodiscard]] std::optional<Resource> describe_grid(const ir::Op& op, const Target& target);

/// Sorts resources as `GeneratedKernel` lists them, and gives them their bindings and offsets.
void place(std::vector<Resource>& resources, const Target& target);

/// The size of the block of scalars, which is 0 if there are none.
[[nodiscard]] std::size_t scalar_bytes(std::span<const Resource> resources);

/// Writes one scalar into that block.
void pack_scalar(const Resource& resource, Scalar value, std::span<std::byte> block);

/// Fills that block from checked arguments.
void pack_scalars(std::span<const Resource> resources, std::span<const LaunchArgument> arguments,
                  std::span<std::byte> block);

/// Adds to it a dispatch that starts at the group `first`, of a grid of `counts`.
void pack_grid(std::span<const Resource> resources, std::array<std::int64_t, 3> first,
               std::array<std::int64_t, 3> counts, std::span<std::byte> block);

}  // namespace tw::abi
