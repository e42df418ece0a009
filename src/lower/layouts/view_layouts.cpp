#include "lower/layouts/view_layouts.hpp"

#include <algorithm>
#include <ranges>

namespace tw::passes {
namespace {

using layout::Layout;
using layout::replicated;

bool takes_rectangle(const Op& view) {
  const auto is_one = [](std::int64_t step) { return step == 1; };
  return view.code == Opcode::slice && std::ranges::all_of(view.get<Slice>().step, is_one);
}

/// Where a rectangle's start lay before a reshape that has only split axes.
std::optional<Shape> start_before_split(const Shape& start, const Shape& split, const Shape& from) {
  const Shape strides = dense_strides(split);
  const Shape earlier_strides = dense_strides(from);
  std::int64_t number = 0;
  for (std::size_t axis = 0; axis < start.size(); ++axis) number += start[axis] * strides[axis];
  Shape earlier(from.size());
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] > 1 && std::ranges::count(strides, earlier_strides[axis]) == 0) return {};
    earlier[axis] = number / earlier_strides[axis] % from[axis];
  }
  return earlier;
}

std::optional<LeafPart> part_of_operand(const Op& view, const Shape& from, LeafPart part) {
  if (takes_rectangle(view)) {
    part.start.resize(from.size());
    for (std::size_t axis = 0; axis < from.size(); ++axis)
      part.start[axis] += view.get<Slice>().start[axis];
    return part;
  }
  if (view.code == Opcode::slice) return {};
  if (const Axes axes = axes_through(view, from)) {
    Shape start(part.start.empty() ? 0 : from.size());
    for (std::size_t axis = 0; axis < part.start.size(); ++axis) {
      if ((*axes)[axis] != replicated) start[(*axes)[axis]] = part.start[axis];
    }
    return LeafPart{part.layout.map_axes(*axes), start};
  }
  if (view.code != Opcode::reshape) return {};
  const std::optional<Layout> layout = part.layout.reshaped(view.type.shape, from);
  const std::optional<Shape> start =
      part.start.empty() ? Shape{} : start_before_split(part.start, view.type.shape, from);
  if (!layout || !start) return {};
  return LeafPart{*layout, *start};
}

std::optional<Layout> layout_of_view(const Op& view, const Shape& from, const Layout& held) {
  if (takes_rectangle(view)) return held.cropped(view.get<Slice>().start, view.type.shape);
  if (view.code == Opcode::slice) return {};
  if (const Axes axes = axes_through(view, from)) {
    std::vector<int> inverse(from.size(), replicated);
    for (int axis = 0; axis < view.type.rank(); ++axis) {
      if ((*axes)[axis] != replicated) inverse[(*axes)[axis]] = axis;
    }
    return held.map_axes(inverse);
  }
  return view.code == Opcode::reshape ? held.reshaped(from, view.type.shape) : std::nullopt;
}

}  // namespace

std::optional<LeafPart> needed_part(const Function& function, const Leaf& leaf, Layout layout) {
  std::optional<LeafPart> part{{std::move(layout)}};
  for (const Id id : leaf.views) {
    const Op& view = function[id];
    if (part) part = part_of_operand(view, function.type(view.operands[0]).shape, *part);
  }
  return part;
}

std::optional<Layout> following_layout(const Function& function, const Leaf& leaf, Layout held) {
  if (is_spread(function, leaf)) return {};
  std::optional<Layout> layout{std::move(held)};
  for (const Id id : std::views::reverse(leaf.views)) {
    const Op& view = function[id];
    if (layout) layout = layout_of_view(view, function.type(view.operands[0]).shape, *layout);
  }
  return layout;
}

bool is_spread(const Function& function, const Leaf& leaf) {
  return std::ranges::any_of(leaf.views, [&](Id view) {
    return element_count(function.type(view).shape) >
           element_count(function.type(function[view].operands[0]).shape);
  });
}

}  // namespace tw::passes
