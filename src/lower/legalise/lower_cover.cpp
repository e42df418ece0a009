#include <algorithm>

#include "ir/signature.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

class CoverLowerer : public Rewriter {
 public:
  CoverLowerer(const Function& from, const Cover& cover)
      : Rewriter{from}, origins_(cover.tile.size()) {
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
    if (from.band > 1) {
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
    const Id band = index_constant(source.band);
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
    return op.code == Opcode::tile_origin ? origins_[op.axis()] : keep(id, std::move(op));
  }

  std::vector<Id> origins_;
};

}  // namespace

Function lower_cover(const Function& function, const Target& /*target*/) {
  const std::optional<Cover>& cover = function.signature->cover;
  return cover ? CoverLowerer{function, *cover}.run() : function;
}

}  // namespace tw::passes
