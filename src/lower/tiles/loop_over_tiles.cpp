#include <algorithm>
#include <array>

#include "analysis/index_ranges.hpp"
#include "lower/passes.hpp"
#include "lower/tiles/tile_grid.hpp"

namespace tw::passes {
namespace {

/// Enough for a core that falls behind to leave some to the others.
constexpr std::int64_t runs_per_core = 16;

/// Whether nothing in the kernel depends on which work-item takes which tile.
bool may_loop(const Function& function) {
  constexpr std::array witnesses{Opcode::global_id,  Opcode::group_id,    Opcode::local_id,
                                 Opcode::local_size, Opcode::group_count, Opcode::raw,
                                 Opcode::barrier,    Opcode::shuffle,     Opcode::return_kernel};
  return function.signature->cover && !function.group_size &&
         std::ranges::none_of(witnesses, [&](Opcode code) { return function.contains(code); });
}

/// Whether starting a group would cost about as much as its tile does. Smaller tiles share a group.
bool has_brief_tiles(const Function& function) {
  const Cover& cover = *function.signature->cover;
  const std::int64_t elements = element_count(cover.tile);
  return cover.scope == Scope::item && elements >= 128 && elements <= 1024 &&
         std::ranges::none_of(function.ops, &Op::is_loop);
}

/// Gives each group an equal run of the tiles of a scheduled function.
class RunLooper : public TileGridRewriter {
 public:
  RunLooper(const Function& from, std::int64_t groups) : TileGridRewriter{from} {
    function().most_groups = groups;
  }

 private:
  void rewrite_region(const Region& region) override {
    if (&region != &source.body) {
      Rewriter::rewrite_region(region);
      return;
    }
    const Region rest = rewrite_arguments(region);
    const Id tiles = add_tile_count(*source.signature->cover);
    const Id groups = add(Opcode::group_count, {}, Dimension{0});
    const auto start_of = [&](Id group) {
      return add(Opcode::add, {add(Opcode::mul, {group, add(Opcode::div, {tiles, groups})}),
                               add(Opcode::min, {group, add(Opcode::rem, {tiles, groups})})});
    };
    const Id own = add(Opcode::group_id, {}, Dimension{0});
    const Id first = start_of(own);
    const Id end = start_of(add(Opcode::add, {own, index_constant(1)}));
    for_range(first, end, index_constant(1), {.unroll = 1}, [&](Id tile) {
      tile_ = named(tile, "tile");
      Rewriter::rewrite_region(rest);
    });
  }

  Id rewrite(Id id, Op op) override {
    if (op.code != Opcode::group_id && op.code != Opcode::global_id) return keep(id, std::move(op));
    // The lone work-item's id is 0, and keeps what follows at the scope of an item.
    const Id number = op.code == Opcode::group_id
                          ? tile_
                          : add(Opcode::add, {tile_, add(Opcode::local_id, {}, Dimension{0})});
    return add(Opcode::assume, {number}, ranges_[id]);
  }

  Id tile_ = no_id;
  IndexRanges ranges_{source};
};

}  // namespace

Function loop_over_tiles(Function function, const Target& target) {
  if (target.kind != Target::Kind::cpu || !may_loop(function)) return function;
  const auto in_groups = [&](std::int64_t per_core) {
    Function alone = function;
    alone.group_size = {1, 1, 1};
    return RunLooper{schedule_tiles(std::move(alone), target), target.compute_units * per_core}
        .run();
  };
  if (function.contains(Opcode::atomic)) {
    Function looped = in_groups(1);
    return holds_atomics_back(looped, target) ? std::move(looped) : std::move(function);
  }
  return has_brief_tiles(function) ? in_groups(runs_per_core) : std::move(function);
}

}  // namespace tw::passes
