#include "lower/expand/halos.hpp"

#include <algorithm>

#include "lower/expand/elements.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

constexpr std::int64_t fewest_slices = 4;
constexpr std::int64_t largest_copy = 8192;

/// The last vector of a row overlaps the one before it.
TileStorage copy_of(Expansion& out, Id load, std::int64_t width) {
  const Type& tile = out.source.type(load);
  const TileStorage copy{out.array(tile.element, {element_count(tile.shape)}, "halo"),
                         layout::Layout::row_major(tile.shape)};
  const auto counts_rows = [&](const layout::Digit& digit) {
    return digit.axis != tile.rank() - 1;
  };
  const std::int64_t last = tile.shape.back() - width;
  out.for_each_step(copy.layout, Point(tile.rank()), counts_rows, [&](const Point& row) {
    count_to(out, ceil_div(tile.shape.back(), width), "v", 1, [&](Id vector) {
      const Id start = out.add(
          Opcode::min,
          {out.add(Opcode::mul, {vector, out.index_constant(width)}), out.index_constant(last)});
      Points points(width, row);
      for (std::int64_t component = 0; component < width; ++component)
        points[component].back() = Affine::counter(start, last + 1) + component;
      copy.store(out, points, Elements{out, points, Version::guarded()}.of(load));
    });
  });
  return copy;
}

}  // namespace

std::map<Id, TileStorage> copy_halos(Expansion& out, const Statement& statement) {
  std::map<Id, TileStorage> halos;
  const layout::Layout& layout = *out.source[statement.root].layout;
  const std::int64_t width = layout.count(layout::Level::vector);
  const bool suits = out.target.kind == Target::Kind::cpu && layout.item_count() == 1 && width > 1;
  for (const Leaf& leaf : statement.leaves) {
    const Op& op = out.source[leaf.id];
    const auto is_slice = [&](const Leaf& other) {
      return other.id == leaf.id && other.views.size() == 1 &&
             out.source[other.views[0]].code == Opcode::slice;
    };
    if (suits && op.code == Opcode::load && !halos.contains(leaf.id) &&
        std::ranges::count_if(statement.leaves, is_slice) >= fewest_slices &&
        op.type.shape.back() > width && element_count(op.type.shape) <= largest_copy)
      halos.emplace(leaf.id, copy_of(out, leaf.id, width));
  }
  return halos;
}

}  // namespace tw::passes
