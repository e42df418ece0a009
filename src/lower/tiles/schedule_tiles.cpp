#include <algorithm>

#include "lower/passes.hpp"
#include "lower/tiles/tile_grid.hpp"

namespace tw::passes {
namespace {

/// The groups that a large GPU runs at once cover about this many rows and columns of a product.
constexpr std::int64_t rows_in_a_band = 2048;
constexpr std::int64_t tallest_band = 16;

/// Groups take a product's tiles in bands of this many rows, each band column by column. Those that
/// run together then find each other's operands in the cache.
std::int64_t choose_band(const Function& function, const Cover& cover, const Target& target) {
  if (target.kind != Target::Kind::gpu || cover.scope != Scope::group || cover.tile.size() < 2)
    return 1;
  bool has_product = false;
  bool sees_order = false;
  function.walk([&](Id id) {
    const Opcode code = function[id].code;
    has_product |= code == Opcode::matmul;
    sees_order |= code == Opcode::group_id || code == Opcode::global_id || code == Opcode::raw;
  });
  if (!has_product || sees_order) return 1;
  return std::clamp<std::int64_t>(rows_in_a_band / cover.tile.end()[-2], 1, tallest_band);
}

class TileScheduler : public TileGridRewriter {
 public:
  TileScheduler(const Function& from, const Cover& cover, std::int64_t band)
      : TileGridRewriter{from}, band_{band}, origins_(cover.tile.size()) {
    const int rank = rank_of(cover.tile);
    const std::vector<TileRange> tiles = add_tile_ranges(cover);
    std::vector<Id> steps(rank);
    Id number = named(
        add(cover.scope == Scope::item ? Opcode::global_id : Opcode::group_id, {}, Dimension{0}),
        "tile_number");
    for (int axis = rank - 1; axis >= 0; --axis) {
      steps[axis] = axis == 0 ? number : add(Opcode::rem, {number, tiles[axis].count});
      number = add(Opcode::div, {number, tiles[axis].count});
    }
    if (band_ > 1) {
      take_in_bands(steps[rank - 2], steps[rank - 1], tiles[rank - 2].count, tiles[rank - 1].count);
    }
    for (int axis = 0; axis < rank; ++axis) {
      origins_[axis] = named(add(Opcode::mul, {add(Opcode::add, {tiles[axis].first, steps[axis]}),
                                               index_constant(cover.tile[axis])}),
                             fmt::format("origin{}", axis));
    }
  }

 private:
  /// Renumbers the tiles of each band of rows, from row by row to column by column.
  void take_in_bands(Id& row, Id& column, Id rows, Id columns) {
    const Id band = index_constant(band_);
    const Id row_in_band = add(Opcode::rem, {row, band});
    const Id top = named(add(Opcode::mul, {add(Opcode::div, {row, band}), band}), "band_top");
    const Id height =
        named(at_least_one(add(Opcode::min, {add(Opcode::sub, {rows, top}), band})), "band_height");
    const Id number =
        named(add(Opcode::add, {add(Opcode::mul, {row_in_band, columns}), column}), "tile_in_band");
    row = add(Opcode::add, {top, add(Opcode::rem, {number, height})});
    column = add(Opcode::div, {number, height});
  }

  Id rewrite(Id id, Op op) override {
    if (op.code != Opcode::tile_origin) return keep(id, std::move(op));
    // The arithmetic alone does not show that an origin lies within its tensor.
    return add(Opcode::assume, {origins_[op.axis()]}, ranges_[id]);
  }

  std::int64_t band_;
  IndexRanges ranges_{source};
  std::vector<Id> origins_;
};

}  // namespace

Function schedule_tiles(Function function, const Target& target) {
  const std::optional<Cover>& cover = function.signature->cover;
  if (!cover || function.most_groups > 0) return function;
  return TileScheduler{function, *cover, choose_band(function, *cover, target)}.run();
}

}  // namespace tw::passes
