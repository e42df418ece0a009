#include "lower/pipeline/streams.hpp"

#include <algorithm>
#include <span>

#include "analysis/statement.hpp"
#include "target/matrix_instructions.hpp"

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

/// A stream whose tiles are the load's own, with all outer axes as one.
Stream as_loaded(Id id, const Op& load) {
  const auto& access = load.get<Access>();
  const int last = rank_of(access.shape) - 1;
  const int inner = access.axes.empty() ? -1 : access.axes.back().tile_axis;
  const Shape shape{element_count(access.shape) / access.shape.back(), access.shape.back()};
  if (inner == last) return {id, access, shape, 1};
  return {id, access, shape, last == 1 && inner == 0 ? 0 : -1};
}

}  // namespace

int piece_elements(const Function& function, const Op& load) {
  return static_cast<int>(aligned_bytes / bytes_of(function, load.type.element));
}

std::variant<Stream, std::string_view> StreamPlanner::plan(const OperandLoad& behind, Id write,
                                                           const Op& product, int position) {
  const Op& load = function_[behind.load];
  const auto& plan = product.get<Product>();
  Stream stream = as_loaded(behind.load, load);
  const bool is_operand =
      !behind.is_converted && behind.inner_axis >= 0 &&
      behind.inner_axis == plan.inner_axes.at(position) &&
      splat_of(function_[load.operands[operand::mask]]) == Scalar{true} &&
      (!gathers(function_, load) || (load.type.rank() == 2 && rank_of(behind.access.shape) == 2));
  if (is_operand) {
    stream = {behind.load, behind.access, function_.type(function_[write].operands[0]).shape,
              behind.inner_axis, write};
  }
  if (const std::string_view obstacle = find_obstacle(stream); !obstacle.empty()) return obstacle;

  stream.may_be_misaligned =
      !ranges_[load.operands.back()].is_multiple_of(piece_elements(function_, load));
  const bool is_wgmma = target::matrix_instructions()[plan.instruction].family ==
                        target::MatrixInstruction::Family::wgmma;
  if (is_wgmma && suits_tma(stream)) stream.queue = Queue::tma;
  return stream;
}

std::string_view StreamPlanner::find_obstacle(const Stream& stream) {
  const Op& load = function_[stream.load];
  const Id memory = load.operands[operand::memory];
  // Asynchronous copies are not ordered against ordinary stores.
  if (!writes_.is_read_only(memory)) return "its memory may be written";
  const auto fill = splat_of(function_[load.operands[operand::value]]);
  const auto clamps = [](AccessAxis axis) {
    return axis.low == Border::clamp || axis.high == Border::clamp;
  };
  if (!fill || fill->bits() != 0 || std::ranges::any_of(stream.access.axes, clamps))
    return "its border is not of zeros";

  const std::int64_t piece = piece_elements(function_, load);
  if (stream.inner_axis < 0 || function_.type(load.operands.back()).is_tile())
    return "its rows are not contiguous";
  const int row_axis = load.get<Access>().axes.back().tile_axis;
  const auto keeps_rows = [&](Id id) { return is_constant_along(id, row_axis, max_search_depth); };
  if (gathers(function_, load) &&
      (load.type.rank() != 2 || !std::ranges::all_of(coordinates_of(load), keeps_rows)))
    return "it gathers something else than the rows of a matrix";

  const TensorFacts facts = facts_of(function_, memory);
  if (!facts.aligned || !facts.unit_stride ||
      !is_plausible_multiple(load.operands.back(), piece, max_search_depth))
    return "its rows are not whole, aligned blocks of 16 bytes";
  if (stream.shape[stream.inner_axis] % (piece * min_line_bytes / aligned_bytes) != 0 ||
      stream.shape[1 - stream.inner_axis] % lines_per_pattern != 0)
    return "its tile is not a multiple of 8 rows of 32 bytes";
  return {};
}

/// What only the launch or the data can tell is given the benefit of the doubt.
bool StreamPlanner::is_plausible_multiple(Id coordinate, std::int64_t factor, int depth) {
  if (depth == 0 || ranges_[coordinate].is_multiple_of(factor)) return true;
  const Op& op = function_[coordinate];
  const auto is_plausible = [&](Id id) { return is_plausible_multiple(id, factor, depth - 1); };
  switch (op.code) {
    case Opcode::constant:
    case Opcode::tile_origin:
    case Opcode::group_id: return false;
    case Opcode::for_range: return is_plausible(op.operands[0]) && is_plausible(op.operands[2]);
    case Opcode::mul: return std::ranges::any_of(op.operands, is_plausible);
    case Opcode::cast:
    case Opcode::add:
    case Opcode::sub: return std::ranges::all_of(op.operands, is_plausible);
    default: return true;
  }
}

bool StreamPlanner::is_constant_along(Id tile, int axis, int depth) const {
  const Op& op = function_[tile];
  if (axis < 0 || op.type.is_scalar() || op.type.shape[axis] == 1) return true;
  if (op.code == Opcode::iota) return op.axis() != axis;
  if (depth == 0) return false;
  if (op.category() == Category::view) {
    const Axes axes = axes_through(op, function_.type(op.operands[0]).shape);
    return axes && is_constant_along(op.operands[0], (*axes)[axis], depth - 1);
  }
  return op.category() == Category::elementwise && std::ranges::all_of(op.operands, [&](Id id) {
           return is_constant_along(id, axis, depth - 1);
         });
}

/// Lines that span several of the tensor's axes must make one box, and lie in the tensor's order.
bool StreamPlanner::suits_tma(const Stream& stream) const {
  const Op& load = function_[stream.load];
  const Access& access = stream.access;
  const bool fits_32_bits =
      bytes_of(function_, index) == 4 || facts_of(function_, load.operands[operand::memory]).narrow;
  if (std::ssize(access.axes) > target::most_box_axes || !fits_32_bits || gathers(function_, load))
    return false;
  std::vector<int> line_axes;
  for (const AccessAxis& axis : access.axes) {
    if (axis.tile_axis >= 0) line_axes.push_back(axis.tile_axis);
  }
  if (std::ssize(line_axes) != rank_of(access.shape)) return false;
  const std::int64_t lines = element_count(access.shape) / access.shape[line_axes.back()];
  line_axes.pop_back();
  return line_axes.size() == 1 ||
         (std::ranges::is_sorted(line_axes) && lines <= target::longest_box);
}

}  // namespace tw::passes
