#include "lower/expand/prefetch.hpp"

#include <algorithm>
#include <span>

#include "ir/signature.hpp"
#include "lower/expand/elements.hpp"

namespace tw::passes {
namespace {

/// The processor finds longer runs by itself. Hints run twice as far ahead.
constexpr std::int64_t longest_short_row_bytes = 1024;
constexpr std::int64_t fewest_hinted_rows = 16;
constexpr std::int64_t least_hinted_store_bytes = 4096;
/// They stay in the second-level cache.
constexpr std::int64_t most_hinted_store_bytes = 65536;

/// Whether it moves a rectangle of a plain buffer, in a CPU's own code.
bool takes_hints(const Expansion& out, const Op& access) {
  const Function& function = out.source;
  const Id memory = access.operands[operand::memory];
  const std::vector<AccessAxis>& axes = access.get<Access>().axes;
  const auto is_scalar = [&](Id id) { return function.type(id).is_scalar(); };
  return out.features.has_prefetch && access.code != Opcode::atomic &&
         function[memory].code == Opcode::argument &&
         function.signature->arguments[function[memory].position()].space == AddressSpace::global &&
         format_of(function, memory) == TensorFormat{} && facts_of(function, memory).unit_stride &&
         !axes.empty() && axes.back().tile_axis >= 0 &&
         std::ranges::all_of(std::span{access.operands}.subspan(operand::coordinates), is_scalar);
}

std::int64_t element_bytes_of(const Function& function, const Op& access) {
  return bytes_of(function, function.type(access.operands[operand::memory]).element);
}

void emit_prefetch(Expansion& out, const Op& access, const std::vector<Id>& position) {
  std::vector<Id> coordinates;
  for (const AccessAxis& axis : access.get<Access>().axes) {
    const Id start = out.mapped(access.operands[operand::coordinates + coordinates.size()]);
    coordinates.push_back(
        axis.tile_axis < 0 ? start : out.add(Opcode::add, {start, position[axis.tile_axis]}));
  }
  const Id memory = out.mapped(access.operands[operand::memory]);
  out.add(Opcode::prefetch, {memory, emit_offset(out, memory, coordinates)});
}

std::vector<Id> emit_position(Expansion& out, const Point& point) {
  std::vector<Id> position;
  for (const Affine& coordinate : point) position.push_back(coordinate.emit(out));
  return position;
}

}  // namespace

void prefetch_later_row(Expansion& out, const Op& access, const Point& point) {
  if (!takes_hints(out, access)) return;
  const Shape& shape = access.get<Access>().shape;
  const int inner_axis = access.get<Access>().axes.back().tile_axis;
  int row_axis = rank_of(shape) - 1;
  while (row_axis >= 0 && (row_axis == inner_axis || shape[row_axis] == 1)) --row_axis;
  const std::int64_t row_bytes = shape[inner_axis] * element_bytes_of(out.source, access);
  if (row_axis < 0 || shape[row_axis] < fewest_hinted_rows || row_bytes > longest_short_row_bytes)
    return;

  const std::int64_t ahead = std::min<std::int64_t>(2 * longest_short_row_bytes / row_bytes, 8);
  std::vector<Id> position = emit_position(out, point);
  position[row_axis] = out.add(
      Opcode::min, {(point[row_axis] + ahead).emit(out), out.index_constant(shape[row_axis] - 1)});
  emit_prefetch(out, access, position);
}

Id find_store_to_prefetch(const Expansion& out, const Statement& statement) {
  const Function& function = out.source;
  const Op& root = function[statement.root];
  if (out.target.kind != Target::Kind::cpu || root.code != Opcode::write || root.has<Slice>() ||
      !is_costly(function, root.operands[1])) {
    return no_id;
  }
  // It has to follow in straight code.
  for (Id id = statement.root; id < std::ssize(function.ops) && function[id].regions.empty();
       ++id) {
    const Op& store = function[id];
    if (store.code != Opcode::store) continue;
    const std::int64_t bytes = element_count(statement.shape) * element_bytes_of(function, store);
    const bool suits =
        takes_hints(out, store) && store.get<Access>().shape == statement.shape &&
        bytes >= least_hinted_store_bytes && bytes <= most_hinted_store_bytes &&
        store.operands[operand::memory] < statement.root &&
        std::ranges::max(std::span{store.operands}.subspan(operand::coordinates)) < statement.root;
    return suits ? id : no_id;
  }
  return no_id;
}

void prefetch_element(Expansion& out, const Op& access, const Point& point) {
  out.if_then(lies_inside(out, access),
              [&] { emit_prefetch(out, access, emit_position(out, point)); });
}

}  // namespace tw::passes
