#pragma once

#include <cstdint>

#include "ir/function.hpp"
#include "ir/signature.hpp"

namespace tw::ir {

/// Why a kernel that sets no group size may get more than one work-item in a group. Lowering
/// chooses the size by this, and the checks of the writer and of launches must allow for it.
enum class GroupPurpose : std::uint8_t {
  none,          ///< Each group has one work-item.
  item_tiles,    ///< A cover gives each work-item a tile of its own.
  cooperation,   ///< The kernel has group tiles or barriers.
  strided_work,  ///< The kernel has a grid, and shares its work out by an id and the group's size.
};

[[nodiscard]] GroupPurpose find_group_purpose(const Signature& signature, const Function& function,
                                              const Region& body);
[[nodiscard]] inline GroupPurpose find_group_purpose(const Function& function) {
  return find_group_purpose(*function.signature, function, function.body);
}

/// Whether `op` is `query` in dimension 0, the only one along which lowering spreads work-items.
[[nodiscard]] inline bool asks(const Op& op, Opcode query) {
  return op.code == query && op.dimension() == 0;
}
[[nodiscard]] inline bool asks_item_id(const Op& op) {
  return asks(op, Opcode::local_id) || asks(op, Opcode::global_id);
}
[[nodiscard]] inline bool asks_group_size(const Op& op) { return asks(op, Opcode::local_size); }

}  // namespace tw::ir
