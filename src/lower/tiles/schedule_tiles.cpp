#include <algorithm>

#include "ir/signature.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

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

class TileScheduler : public Rewriter {
 public:
  TileScheduler(const Function& from, const Cover& cover, std::int64_t band)
      : Rewriter{from}, band_{band}, origins_(cover.tile.size()) {
    const int rank = rank_of(cover.tile);
    const Id tensor = add_argument(cover.argument);
    std::vector<Id> counts(rank);
    std::vector<Id> steps(rank);
    std::vector<Id> firsts(rank, index_constant(0));
    for (int axis = 0; axis < rank; ++axis) {
      const Id tile = index_constant(cover.tile[axis]);
      Id size = add(Opcode::size, {tensor}, Axis{axis});
      const auto window = std::ranges::find(cover.window, axis, &WindowAxis::axis);
      if (window != cover.window.end() && window->skips_tiles) {
        const Id start =
            add(Opcode::max, {add_argument(window->first_argument), index_constant(0)});
        firsts[axis] = add(Opcode::div, {start, tile});
        size = add(Opcode::sub, {add_argument(window->first_argument + 1),
                                 add(Opcode::mul, {firsts[axis], tile})});
      }
      // Nothing runs on an empty tensor; saying so spares the divisions their guards.
      const Id overhang =
          add(Opcode::add, {at_least_one(size), index_constant(cover.tile[axis] - 1)});
      counts[axis] = named(add(Opcode::div, {overhang, tile}), fmt::format("tiles{}", axis));
    }
    Id number = named(
        add(cover.scope == Scope::item ? Opcode::global_id : Opcode::group_id, {}, Dimension{0}),
        "tile_number");
    for (int axis = rank - 1; axis >= 0; --axis) {
      steps[axis] = axis == 0 ? number : add(Opcode::rem, {number, counts[axis]});
      number = add(Opcode::div, {number, counts[axis]});
    }
    if (band_ > 1) {
      take_in_bands(steps[rank - 2], steps[rank - 1], counts[rank - 2], counts[rank - 1]);
    }
    for (int axis = 0; axis < rank; ++axis) {
      origins_[axis] = named(add(Opcode::mul, {add(Opcode::add, {firsts[axis], steps[axis]}),
                                               index_constant(cover.tile[axis])}),
                             fmt::format("origin{}", axis));
    }
  }

 private:
  Id at_least_one(Id value) { return add(Opcode::max, {value, index_constant(1)}); }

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
  if (!cover) return function;
  return TileScheduler{function, *cover, choose_band(function, *cover, target)}.run();
}

}  // namespace tw::passes
