#include "analysis/group_size.hpp"

namespace tw::ir {

GroupPurpose find_group_purpose(const Signature& signature, const Function& function,
                                const Region& body) {
  if (signature.cover && signature.cover->scope == Scope::item) return GroupPurpose::item_tiles;
  bool cooperates = false;
  bool has_id = false;
  bool has_size = false;
  function.walk(body, [&](Id id) {
    const Op& op = function[id];
    cooperates |= is_collective(function, op);
    has_id |= asks_item_id(op);
    has_size |= asks_group_size(op);
  });
  if (cooperates) return GroupPurpose::cooperation;
  const bool strides = has_id && has_size && !signature.group_counts.empty();
  return strides ? GroupPurpose::strided_work : GroupPurpose::none;
}

}  // namespace tw::ir
