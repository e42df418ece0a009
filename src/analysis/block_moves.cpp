#include "analysis/block_moves.hpp"

#include <algorithm>
#include <span>

namespace tw::ir {

bool moves_block(const Function& function, const Op& access) {
  const Id memory = access.operands[operand::memory];
  const auto& [shape, scope, axes, atomic] = access.get<Access>();
  const auto is_scalar = [&](Id id) { return function.type(id).is_scalar(); };
  const auto mask = splat_of(function[access.operands[operand::mask]]);
  const Id fill = access.operands[operand::value];
  if (access.code == Opcode::load && !is_scalar(fill) && !splat_of(function[fill])) return false;
  return function[memory].code == Opcode::argument &&
         format_of(function, memory) == TensorFormat{} && facts_of(function, memory).unit_stride &&
         mask && mask->bits() != 0 && axes.size() >= 2 && axes.back().tile_axis >= 0 &&
         axes.end()[-2].tile_axis >= 0 && axes.back().tile_axis != axes.end()[-2].tile_axis &&
         std::ranges::all_of(std::span{access.operands}.subspan(operand::coordinates), is_scalar);
}

bool moves_matrix(const Function& function, const Op& access) {
  const auto& how = access.get<Access>();
  return moves_block(function, access) && how.axes.back().tile_axis == rank_of(how.shape) - 1 &&
         how.axes.end()[-2].tile_axis == rank_of(how.shape) - 2;
}

bool moves_thin_rows(const Function& function, const Op& access) {
  if (access.code != Opcode::load && access.code != Opcode::store) return false;
  const auto& how = access.get<Access>();
  if ((how.scope != Scope::item && items_per_group(function) > 1) || !moves_block(function, access))
    return false;
  const std::int64_t channels = how.shape[how.axes.back().tile_axis];
  return channels >= 2 && channels <= 4 && how.shape[how.axes.end()[-2].tile_axis] % 4 == 0;
}

bool moves_pixels(const Function& function, const Op& access) {
  return moves_thin_rows(function, access) && moves_matrix(function, access) &&
         function.type(access.operands[operand::memory]).shape.back() ==
             access.get<Access>().shape.back();
}

}  // namespace tw::ir
