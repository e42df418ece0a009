#include "analysis/windows.hpp"

#include <algorithm>

#include "analysis/statement.hpp"
#include "support/limits.hpp"

namespace tw::ir {
namespace {

/// No ramp that fits a tile has a greater step, and the bound keeps its arithmetic from
/// overflowing.
constexpr std::int64_t steepest_ramp = limits::group_tile_elements;

std::optional<Ramp> find_ramp(const Function& function, Id id, int rank, int depth);

std::optional<Ramp> ramp_through_view(const Function& function, const Op& view, int depth) {
  const Type& from = function.type(view.operands[0]);
  const Axes axes = axes_through(view, from.shape);
  const std::optional<Ramp> inner = find_ramp(function, view.operands[0], from.rank(), depth);
  if (!axes || !inner) return {};
  Ramp ramp{inner->start, {}};
  for (const int axis : *axes)
    ramp.steps.push_back(axis == layout::replicated ? 0 : inner->steps[axis]);
  return ramp;
}

std::optional<Ramp> find_ramp(const Function& function, Id id, int rank, int depth) {
  const Op& op = function[id];
  Ramp ramp{0, Shape(rank, 0)};
  if (depth == 0 || op.type.element != index) return {};
  if (const std::optional<Scalar> value = splat_of(op)) {
    ramp.start = as_int(*value);
  } else if (op.code == Opcode::iota) {
    ramp.steps[op.axis()] = 1;
  } else if (op.category() == Category::view && op.type.is_tile()) {
    return ramp_through_view(function, op, depth - 1);
  } else if (op.code == Opcode::add || op.code == Opcode::mul) {
    const std::optional<Ramp> a = find_ramp(function, op.operands[0], rank, depth - 1);
    const std::optional<Ramp> b = find_ramp(function, op.operands[1], rank, depth - 1);
    const bool adds = op.code == Opcode::add;
    if (!a || !b || (!adds && a->steps != ramp.steps && b->steps != ramp.steps)) return {};
    ramp.start = adds ? a->start + b->start : a->start * b->start;
    std::ranges::transform(a->steps, b->steps, ramp.steps.begin(), [&](auto x, auto y) {
      return adds ? x + y : x * b->start + y * a->start;
    });
  } else {
    return {};
  }
  const auto is_tame = [](std::int64_t number) { return number >= 0 && number <= steepest_ramp; };
  if (!is_tame(ramp.start) || !std::ranges::all_of(ramp.steps, is_tame)) return {};
  return ramp;
}

}  // namespace

std::optional<std::vector<Ramp>> find_ramps(const Function& function, const Op& gather) {
  constexpr int deepest = 8;
  const Shape& shape = gather.type.shape;
  std::vector<Ramp> ramps;
  for (const std::int64_t extent : function.type(gather.operands[0]).shape) {
    std::optional<Ramp> ramp =
        find_ramp(function, gather.operands[ramps.size() + 1], rank_of(shape), deepest);
    if (!ramp) return {};
    std::int64_t last = ramp->start;
    for (int axis = 0; axis < rank_of(shape); ++axis) last += ramp->steps[axis] * (shape[axis] - 1);
    if (last >= extent) return {};
    ramps.push_back(*std::move(ramp));
  }
  return ramps;
}

std::int64_t Windows::run() const {
  std::int64_t length = 1;
  for (auto axis = std::ssize(window) - 1; axis >= 0; --axis) {
    if (window[axis] > 1 && offsets.steps[places.size() + axis] != length) break;
    length *= window[axis];
  }
  return length;
}

std::optional<Windows> find_windows(const Function& function, Id matrix) {
  const Id gather =
      function[matrix].code == Opcode::reshape ? function[matrix].operands[0] : matrix;
  if (function[gather].code != Opcode::gather) return {};
  const std::optional<std::vector<Ramp>> ramps = find_ramps(function, function[gather]);
  if (!ramps) return {};
  Windows windows{gather, {}, {}, {0, Shape(function.type(gather).rank(), 0)}};
  const Shape strides = dense_strides(function.type(function[gather].operands[0]).shape);
  for (std::size_t along = 0; const Ramp& ramp : *ramps) {
    const std::int64_t stride = strides[along++];
    windows.offsets.start += ramp.start * stride;
    for (std::size_t axis = 0; axis < ramp.steps.size(); ++axis)
      windows.offsets.steps[axis] += ramp.steps[axis] * stride;
  }
  const std::int64_t rows = function.type(matrix).shape[0];
  for (const std::int64_t extent : function.type(gather).shape)
    (element_count(windows.places) < rows ? windows.places : windows.window).push_back(extent);
  return element_count(windows.places) == rows ? std::optional{windows} : std::nullopt;
}

}  // namespace tw::ir
