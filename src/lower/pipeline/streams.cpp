#include "lower/pipeline/streams.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "analysis/statement.hpp"
#include "ir/borders.hpp"
#include "support/limits.hpp"
#include "support/packing.hpp"
#include "target/extension.hpp"

namespace tw::passes {
namespace {

constexpr int max_search_depth = 8;
/// The narrowest swizzle, and the lines of one pattern.
constexpr std::int64_t min_line_bytes = 32;
constexpr std::int64_t lines_per_pattern = 8;

std::span<const Id> coordinates_of(const Op& load) {
  return std::span{load.operands}.subspan(operand::coordinates);
}

bool gathers(const Function& function, const Op& load) {
  return std::ranges::any_of(coordinates_of(load),
                             [&](Id id) { return function.type(id).is_tile(); });
}

/// The axis that runs along the tensor's rows goes last, and the others become the lines.
std::optional<Stream> arrange(Id id, const Op& load, std::vector<int> order) {
  const auto& own = load.get<Access>();
  std::erase_if(order, [&](int axis) { return own.shape[axis] == 1; });
  const auto inner = std::ranges::find(order, own.axes.empty() ? -1 : own.axes.back().tile_axis);
  if (inner == order.end()) return {};
  std::rotate(inner, inner + 1, order.end());

  Access access{{}, own.scope, own.axes};
  for (const int axis : order) access.shape.push_back(own.shape[axis]);
  for (AccessAxis& axis : access.axes) {
    const auto place = std::ranges::find(order, axis.tile_axis);
    axis.tile_axis = place == order.end() ? -1 : static_cast<int>(place - order.begin());
  }
  const Shape shape{element_count(access.shape) / access.shape.back(), access.shape.back()};
  return Stream{id, std::move(access), std::move(order), shape};
}

}  // namespace

int piece_elements(const Function& function, const Op& load) {
  return static_cast<int>(
      aligned_bytes / bytes_of(function, function.type(load.operands[operand::memory]).element));
}

bool can_swizzle(std::int64_t lines, std::int64_t line_bytes) {
  return line_bytes % min_line_bytes == 0 && lines % lines_per_pattern == 0;
}

bool is_swizzled(const Function& function, const Stream& stream) {
  return can_swizzle(stream.shape[0], stream.shape[1] * aligned_bytes /
                                          piece_elements(function, function[stream.load]));
}

StreamPlanner::StreamPlanner(const Function& function, const Writes& writes, const Target& target)
    : function_{function}, writes_{writes}, ranges_{function} {
  for (const target::Extension* extension : target::extensions_of(target)) {
    for (const target::CopyEngine* engine : extension->copy_engines) {
      if (engine->is_available(target)) engines_.push_back(engine);
    }
  }
}

StreamPlanner::Outcome StreamPlanner::plan(Id id, std::vector<int> order, bool wants_boxes) {
  const Op& load = function_[id];
  std::optional<Stream> stream = arrange(id, load, std::move(order));
  if (!stream || function_.type(load.operands.back()).is_tile())
    return "its rows are not contiguous";
  if (const std::string_view obstacle = find_obstacle(*stream); !obstacle.empty()) return obstacle;
  stream->may_be_misaligned =
      !ranges_[load.operands.back()].is_multiple_of(piece_elements(function_, load));
  for (const target::CopyEngine* engine : engines_) {
    stream->engine = engine;
    if (engine->unit == target::CopyEngine::Unit::piece) return *stream;
    const std::string_view obstacle =
        wants_boxes ? find_box_obstacle(*stream, *engine) : "no product beside it is asynchronous";
    if (obstacle.empty()) return *stream;
    stream->passed_over = engine;
    stream->obstacle = obstacle;
  }
  return "no copy engine can move its tile";
}

std::string_view StreamPlanner::find_store_obstacle(Id id, const Shape& box,
                                                    const target::CopyEngine& engine) {
  const Op& store = function_[id];
  Op part = store;
  std::get<Access>(part.attribute).shape = box;
  std::vector<int> order(box.size());
  std::iota(order.begin(), order.end(), 0);
  const std::optional<Stream> stream = arrange(id, part, order);
  const TensorFacts facts = facts_of(function_, store.operands[operand::memory]);
  const auto is_near = [&](Id coordinate) {
    return function_.type(coordinate).is_scalar() &&
           ranges_[coordinate].within(0, limits::narrow_offset);
  };
  if (!stream || !std::ranges::is_sorted(stream->order)) return "its rows are not contiguous";
  if (splat_of(function_[store.operands[operand::mask]]) != Scalar{true}) return "it has a mask";
  if (!std::ranges::all_of(coordinates_of(store), is_near))
    return "its coordinates are tiles, or may be negative or huge";
  if (!facts.aligned || !facts.unit_stride || has_texels(facts.format) ||
      !ranges_[store.operands.back()].is_multiple_of(piece_elements(function_, store)))
    return "its rows are not whole, aligned blocks of 16 bytes";
  return find_box_obstacle(*stream, engine);
}

std::string_view StreamPlanner::find_obstacle(const Stream& stream) {
  const Op& load = function_[stream.load];
  const Id memory = load.operands[operand::memory];
  // Asynchronous copies are not ordered against ordinary stores.
  if (!writes_.is_read_only(memory)) return "its memory may be written";
  const auto fill = splat_of(function_[load.operands[operand::value]]);
  if (!fill || fill->bits() != 0 || std::ranges::any_of(stream.access.axes, redirects))
    return "its border is not of zeros";

  const std::int64_t piece = piece_elements(function_, load);
  const int row_axis = load.get<Access>().axes.back().tile_axis;
  const auto keeps_rows = [&](Id id) { return is_constant_along(function_, id, row_axis); };
  if (gathers(function_, load) && (load.type.rank() != 2 || stream.order.size() != 2 ||
                                   !std::ranges::all_of(coordinates_of(load), keeps_rows)))
    return "it gathers something else than the rows of a matrix";

  const TensorFacts facts = facts_of(function_, memory);
  if (!facts.aligned || !facts.unit_stride || stream.shape[1] % piece != 0 ||
      !is_plausible_multiple(load.operands.back(), piece, max_search_depth))
    return "its rows are not whole, aligned blocks of 16 bytes";
  return {};
}

/// False only if the coordinate is probably misaligned. Unknown values are checked as it runs.
bool StreamPlanner::is_plausible_multiple(Id coordinate, std::int64_t factor, int depth) {
  if (depth == 0 || ranges_[coordinate].is_multiple_of(factor)) return true;
  const Op& op = function_[coordinate];
  const auto is_plausible = [&](Id id) { return is_plausible_multiple(id, factor, depth - 1); };
  switch (op.code) {
    case Opcode::constant:
    case Opcode::assume:
    case Opcode::group_id: return false;
    case Opcode::for_range: return is_plausible(op.operands[0]) && is_plausible(op.operands[2]);
    case Opcode::mul: return std::ranges::any_of(op.operands, is_plausible);
    case Opcode::cast:
    case Opcode::add:
    case Opcode::sub: return std::ranges::all_of(op.operands, is_plausible);
    default: return true;
  }
}

/// Lines that span several of the tensor's axes must make one box, and lie in the tensor's order.
std::string_view StreamPlanner::find_box_obstacle(const Stream& stream,
                                                  const target::CopyEngine& engine) const {
  const Op& load = function_[stream.load];
  const Access& access = stream.access;
  const bool fits_32_bits =
      bytes_of(function_, index) == 4 || facts_of(function_, load.operands[operand::memory]).narrow;
  if (gathers(function_, load)) return "it gathers rows";
  if (std::ssize(access.axes) > engine.max_rank) return "its tensor has too many axes";
  if (!fits_32_bits) return "its tensor's offsets pass 32 bits";
  if (!is_swizzled(function_, stream)) return "its tile is not a multiple of 8 rows of 32 bytes";
  std::vector<int> line_axes;
  for (const AccessAxis& axis : access.axes) {
    if (axis.tile_axis >= 0) line_axes.push_back(axis.tile_axis);
  }
  if (std::ssize(line_axes) != rank_of(access.shape)) return "its tile repeats elements";
  const std::int64_t lines = element_count(access.shape) / access.shape[line_axes.back()];
  line_axes.pop_back();
  const bool is_one_box =
      line_axes.size() == 1 || (std::ranges::is_sorted(line_axes) && lines <= engine.max_extent);
  return is_one_box ? "" : "its lines span several axes, and do not make one box";
}

}  // namespace tw::passes
