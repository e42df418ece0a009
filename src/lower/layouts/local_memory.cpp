#include "lower/layouts/local_memory.hpp"

#include <algorithm>
#include <set>

#include "lower/machine.hpp"

namespace tw::passes {

std::int64_t bytes_of_variable(const ir::Function& function, ir::Id variable) {
  const ir::Op& op = function[variable];
  return op.layout->storage_size() * bytes_of(function, op.type.element) *
         op.get<ir::Placement>().buffers;
}

bool share_bytes(const ir::Function& function, ir::Id a, ir::Id b) {
  const auto& first = function[a].get<ir::Placement>();
  const auto& second = function[b].get<ir::Placement>();
  return first.pool == second.pool &&
         first.offset < second.offset + bytes_of_variable(function, b) &&
         second.offset < first.offset + bytes_of_variable(function, a);
}

PoolExtent extent_of_pool(const ir::Function& function, int pool) {
  // The widest vector of a GPU, since an array's own accesses no longer tell what it needs.
  constexpr std::int64_t overlay_alignment = 64;
  PoolExtent extent;
  std::set<DataType> types;
  for (ir::Id id = 0; id < std::ssize(function.ops); ++id) {
    const ir::Op& op = function[id];
    if (op.code != ir::Opcode::variable || op.get<ir::Placement>().pool != pool) continue;
    extent.bytes =
        std::max(extent.bytes, op.get<ir::Placement>().offset + bytes_of_variable(function, id));
    extent.alignment = std::max(extent.alignment,
                                op.layout->swizzle().span() * bytes_of(function, op.type.element));
    if (op.get<ir::Placement>().queue) extent.alignment = std::max(extent.alignment, aligned_bytes);
    types.insert(op.type.element);
  }
  if (types.size() > 1) extent.alignment = std::max(extent.alignment, overlay_alignment);
  return extent;
}

}  // namespace tw::passes
