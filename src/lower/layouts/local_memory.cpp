#include "lower/layouts/local_memory.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "lower/rewriter.hpp"

namespace tw::passes {

std::int64_t available_bytes(const Function& function, const Target& target) {
  std::int64_t bytes = target.local_memory_bytes;
  std::map<DataType, std::int64_t> exchanges;
  function.walk([&](Id id) {
    const Op& op = function[id];
    const std::int64_t element_bytes = bytes_of(function, op.type.element);
    if (op.code == Opcode::array) bytes -= element_count(op.type.shape) * element_bytes;
    if (op.code == Opcode::shuffle || (op.has<Reduction>() && op.type.scope != Scope::item)) {
      exchanges[op.type.element] = exchanged_at_once * items_per_group(function) * element_bytes;
    }
  });
  for (const auto& [element, exchange_bytes] : exchanges) bytes -= exchange_bytes;
  return bytes;
}

std::int64_t bytes_of_variable(const Function& function, Id variable) {
  const Op& op = function[variable];
  return op.layout->storage_size() * bytes_of(function, op.type.element) *
         op.get<Placement>().buffers;
}

bool share_bytes(const Function& function, Id a, Id b) {
  const auto& first = function[a].get<Placement>();
  const auto& second = function[b].get<Placement>();
  return first.pool == second.pool &&
         first.offset < second.offset + bytes_of_variable(function, b) &&
         second.offset < first.offset + bytes_of_variable(function, a);
}

PoolExtent extent_of_pool(const Function& function, int pool) {
  // The widest vector of a GPU, since an array's own accesses no longer tell what it needs.
  constexpr std::int64_t overlay_alignment = 64;
  PoolExtent extent;
  std::set<DataType> types;
  for (Id id = 0; id < std::ssize(function.ops); ++id) {
    const Op& op = function[id];
    if (op.code != Opcode::variable || op.get<Placement>().pool != pool) continue;
    extent.bytes =
        std::max(extent.bytes, op.get<Placement>().offset + bytes_of_variable(function, id));
    extent.alignment = std::max(extent.alignment,
                                op.layout->swizzle().span() * bytes_of(function, op.type.element));
    if (op.get<Placement>().queue) extent.alignment = std::max(extent.alignment, aligned_bytes);
    types.insert(op.type.element);
  }
  if (types.size() > 1) extent.alignment = std::max(extent.alignment, overlay_alignment);
  return extent;
}

}  // namespace tw::passes
