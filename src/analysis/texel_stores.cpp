#include "analysis/texel_stores.hpp"

#include <algorithm>

#include "analysis/index_ranges.hpp"
#include "analysis/statement.hpp"
#include "support/packing.hpp"

namespace tw::ir {
namespace {

std::int64_t channels_in_texel(const Type& image) {
  const std::int64_t channels = image.shape.back();
  return channels == 1 || channels == 2 ? channels : texel_components;
}

bool stores_whole_texels(const Function& function, const Op& store, IndexRanges& ranges) {
  const std::int64_t together = channels_in_texel(function.type(store.operands[operand::memory]));
  if (together == 1) return true;
  const auto& access = store.get<Access>();
  const int along = access.axes.back().tile_axis;
  const Id first = store.operands.back();
  if (along < 0 || access.shape[along] % together != 0 || !ranges[first].is_multiple_of(together)) {
    return false;
  }
  const auto is_shared = [&](Id id) { return is_constant_along(function, id, along); };
  return is_shared(store.operands[operand::mask]) &&
         std::all_of(store.operands.begin() + operand::coordinates, store.operands.end(),
                     is_shared);
}

}  // namespace

std::int64_t channels_stored_together(const Function& function, const Op& op) {
  if (op.code != Opcode::store) return 1;
  const Id memory = op.operands[operand::memory];
  return is_image(format_of(function, memory)) ? channels_in_texel(function.type(memory)) : 1;
}

Id find_partial_store(const Function& function, int position) {
  IndexRanges ranges{function};
  Id found = no_id;
  function.walk([&](Id id) {
    const Op& op = function[id];
    if (found != no_id || op.code != Opcode::store) return;
    const Op& memory = function[op.operands[operand::memory]];
    if (memory.code != Opcode::argument || memory.position() != position) return;
    if (!stores_whole_texels(function, op, ranges)) found = id;
  });
  return found;
}

}  // namespace tw::ir
