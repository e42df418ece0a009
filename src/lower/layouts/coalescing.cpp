#include "lower/layouts/coalescing.hpp"

#include <algorithm>

#include "analysis/texel_stores.hpp"
#include "lower/layouts/natural_layouts.hpp"

namespace tw::passes {
namespace {

/// Memory is read and written in sectors of this size.
constexpr std::int64_t sector_bytes = 32;
/// A tile with shorter rows or columns fills few lines of memory either way.
constexpr std::int64_t shortest_transposed_row = 16;

/// How many neighbours along `axis` a subgroup accesses with one instruction.
std::int64_t run_along(const layout::Layout& layout, int axis) {
  std::int64_t run = 1;
  for (const layout::Level level : {layout::Level::vector, layout::Level::lane}) {
    for (const layout::Digit& digit : layout.digits()) {
      if (digit.level == level && digit.axis == axis && digit.stride == run) run *= digit.extent;
    }
  }
  return run;
}

}  // namespace

bool is_scattered(const Function& function, const Op& access, const layout::Layout& layout) {
  const Op& memory = function[access.operands[operand::memory]];
  const int axis = inner_axis_of(access);
  const auto has_copies = [](const layout::Digit& digit) {
    return digit.level == layout::Level::lane && digit.axis == layout::replicated;
  };
  if (memory.code != Opcode::argument || access.get<Access>().scope != Scope::group || axis < 0 ||
      channels_stored_together(function, access) > 1 ||
      std::ranges::any_of(layout.digits(), has_copies))
    return false;
  // A lone work-item's next vector fills the rest of the sector.
  if (layout.item_count() == 1) return is_transposed(access, layout);
  const std::int64_t bytes = bytes_of(function, memory.type.element);
  return run_along(layout, axis) < std::min(sector_bytes / bytes, access.get<Access>().shape[axis]);
}

bool is_transposed(const Op& access, const layout::Layout& layout) {
  const Shape& shape = access.get<Access>().shape;
  const int rows = inner_axis_of(access);
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (axis != rows && std::min(shape[axis], shape[rows]) >= shortest_transposed_row &&
        run_along(layout, axis) > run_along(layout, rows))
      return true;
  }
  return false;
}

SpareLocalMemory::SpareLocalMemory(const Function& function, const Target& target)
    : function_{function}, limit_{target.local_memory_bytes / 2} {
  function.walk([&](Id id) {
    const Op& op = function[id];
    if (!op.has<Placement>() || op.get<Placement>().space != Space::local) return;
    const std::int64_t bytes = bytes_in(op.type) * op.get<Placement>().buffers;
    if (items_per_group(function) > 1) room_ -= bytes;  // One work-item can use its own memory.
    if (op.get<Placement>().queue && nesting_.loop_between(no_id, id) == no_id) stages_[id] = bytes;
  });
}

std::int64_t SpareLocalMemory::bytes_in(const Type& tile) const {
  return element_count(tile.shape) * bytes_of(function_, tile.element);
}

bool SpareLocalMemory::is_free(const Type& tile, Id at) const {
  std::int64_t freed = 0;
  for (const auto& [queue, bytes] : stages_) freed += queue < at ? bytes : 0;
  // A pipeline grows from its two stages into what is left.
  const std::int64_t room = std::min(freed + std::max<std::int64_t>(room_, 0), limit_);
  return nesting_.loop_between(no_id, at) == no_id && freed > 0 && bytes_in(tile) <= room;
}

bool SpareLocalMemory::take(const Type& tile, Id at) {
  if (is_free(tile, at)) return true;
  if (bytes_in(tile) > room_) return false;
  room_ -= bytes_in(tile);
  return true;
}

}  // namespace tw::passes
