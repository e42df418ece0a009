#include "lower/tiles/tile_grid.hpp"

#include <algorithm>

namespace tw::passes {

std::vector<TileGridRewriter::TileRange> TileGridRewriter::add_tile_ranges(const Cover& cover) {
  const Id tensor = add_argument(cover.argument);
  std::vector<TileRange> ranges;
  for (int axis = 0; axis < rank_of(cover.tile); ++axis) {
    const Id tile = index_constant(cover.tile[axis]);
    Id first = index_constant(0);
    Id size = add(Opcode::size, {tensor}, Axis{axis});
    const auto window = std::ranges::find(cover.window, axis, &WindowAxis::axis);
    if (window != cover.window.end() && window->skips_tiles) {
      const Id start = add(Opcode::max, {add_argument(window->first_argument), index_constant(0)});
      first = add(Opcode::div, {start, tile});
      size = add(Opcode::sub,
                 {add_argument(window->first_argument + 1), add(Opcode::mul, {first, tile})});
    }
    // Nothing runs on an empty tensor; saying so spares the divisions their guards.
    const Id overhang =
        add(Opcode::add, {at_least_one(size), index_constant(cover.tile[axis] - 1)});
    ranges.push_back(
        {first, named(add(Opcode::div, {overhang, tile}), fmt::format("tiles{}", axis))});
  }
  return ranges;
}

Id TileGridRewriter::add_tile_count(const Cover& cover) {
  Id tiles = index_constant(1);
  for (const TileRange& range : add_tile_ranges(cover))
    tiles = add(Opcode::mul, {tiles, range.count});
  return tiles;
}

}  // namespace tw::passes
