// Each subgroup has two buffers of a drain. It writes one box while the engine reads the other.
#include "layout/boxes.hpp"
#include "lower/expand/elements.hpp"
#include "lower/expand/queues.hpp"

namespace tw::passes {
namespace {

using layout::Digit;
using layout::Layout;
using layout::Level;

/// What the lanes, or the subgroups, add to a work-item's first element.
Point part_of(Expansion& out, const Layout& layout, Level level, int rank) {
  std::vector<Digit> digits = layout.digits();
  for (Digit& digit : digits) {
    if (digit.level != level) digit.axis = layout::replicated;
  }
  return out.first_point(Layout{digits}, rank);
}

/// A point of a box, as its line and its place in that.
Point in_lines(const Point& point, const Shape& box) {
  Affine line;
  for (int axis = 0; axis + 1 < rank_of(box); ++axis) line = line * box[axis] + point[axis];
  return {line, point.back()};
}

}  // namespace

void expand_drain(Expansion& out, CopyExpander& engine, const Statement& write, const Op& copy) {
  const Shape& box = out.source[write.destination].get<Placement>().drain->box;
  const Layout layout = layout::split_at(*out.source[write.root].layout, box).value();
  const TileStorage& storage = out.storage_of(write.destination);
  const int rank = rank_of(box);
  const auto is_within = [&](const Digit& digit) { return layout::is_within(digit, box); };

  const auto fill = [&](const Point& corner, const Version& version) {
    const Point first = part_of(out, layout, Level::lane, rank);
    out.for_each_step(layout, first, is_within, [&](const Point& start) {
      Points in_tile = points_at(layout, start);
      Points in_buffer;
      for (Point& point : in_tile) {
        in_buffer.push_back(in_lines(point, box));
        for (int axis = 0; axis < rank; ++axis) point[axis] += corner[axis];
      }
      const Id value = out.source[write.root].operands[1];
      storage.store(out, in_buffer, Elements{out, in_tile, version}.of(value));
    });
  };
  const Affine subgroup =
      out.uniform_digit(layout.count(Level::lane), layout.count(Level::subgroup));
  const Point first_corner = part_of(out, layout, Level::subgroup, rank);
  with_interior_version(out, write, [&](const Version& version) {
    out.for_each_step(layout, first_corner, std::not_fn(is_within), [&](const Point& corner) {
      const Id other = out.add(
          Opcode::bit_and, {out.add(Opcode::add, {out.read(storage.buffer), out.index_constant(1)}),
                            out.index_constant(1)});
      out.write(storage.buffer, (subgroup * 2 + Affine::counter(other, 2)).emit(out));
      engine.wait_for_stores(1);
      fill(corner, version);
      engine.store(
          {out, copy, write.shape, out.mapped(copy.operands[operand::memory]), storage, no_id},
          corner);
    });
  });
}

}  // namespace tw::passes
