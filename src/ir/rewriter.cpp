#include "ir/rewriter.hpp"

#include "ir/signature.hpp"

namespace tw::ir {

Function Rewriter::run() {
  rewrite_region(source.body);
  if (entry_.empty()) return finish();
  current().insert(current().begin(), entry_.begin(), entry_.end());
  Function result = finish();
  renumber(result);
  return result;
}

void Rewriter::rewrite_region(const Region& region) {
  for (const Id id : region) {
    set_location(source[id].location);
    mapping_[id] = rewrite(id, copy_of(id));
  }
}

Region Rewriter::rewrite_arguments(const Region& region) {
  Region arguments;
  Region rest;
  for (const Id id : region) (source[id].code == Opcode::argument ? arguments : rest).push_back(id);
  Rewriter::rewrite_region(arguments);
  return rest;
}

Id Rewriter::keep(Id id, Op&& op) {
  if (op.code == Opcode::argument) return add_argument(op.position(), op.type);
  const Id copy = add(std::move(op));
  map_to(id, copy);
  for (const Region& region : source[id].regions) {
    Region rewritten = collect([&] { rewrite_region(region); });
    function()[copy].regions.push_back(std::move(rewritten));
  }
  return copy;
}

Op Rewriter::copy_of(Id id) const {
  const Op& op = source[id];
  Op copy{op.code, op.operands, op.attribute, op.type, {}, op.layout, op.name, op.location};
  for (Id& operand : copy.operands) operand = mapping_[operand];
  return copy;
}

Id Rewriter::add_argument(int position) {
  return add_argument(position, function().signature->arguments[position].type);
}

Id Rewriter::add_argument(int position, const Type& type) {
  const auto [entry, is_new] = arguments_.try_emplace(position);
  if (is_new) {
    entry->second = named(add(Opcode::argument, {}, ArgumentPosition{position}, type),
                          function().signature->arguments[position].name);
  }
  return entry->second;
}

}  // namespace tw::ir
