#include <algorithm>

#include "ir/signature.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace tw::passes {
namespace {

class CoverLowerer : public Rewriter {
 public:
  CoverLowerer(const Function& from, const Cover& cover)
      : Rewriter{from}, origins_(cover.tile.size()) {
    const Id tensor = add_argument(cover.argument);
    Id number = add(cover.scope == Scope::item ? Opcode::global_id : Opcode::group_id, {}, Axis{0});
    named(number, "tile_number");
    for (int axis = rank_of(cover.tile) - 1; axis >= 0; --axis) {
      const Id extent = index_constant(cover.tile[axis]);
      Id step = number;
      if (axis > 0) {
        // Nothing runs on an empty tensor; saying so spares the division its guard.
        const Id size =
            add(Opcode::max, {add(Opcode::size, {tensor}, Axis{axis}), index_constant(1)});
        const Id overhang = add(Opcode::add, {size, index_constant(cover.tile[axis] - 1)});
        const Id count = named(add(Opcode::div, {overhang, extent}), fmt::format("tiles{}", axis));
        step = add(Opcode::rem, {number, count});
        number = add(Opcode::div, {number, count});
      }
      origins_[axis] = named(add(Opcode::mul, {step, extent}), fmt::format("origin{}", axis));
    }
  }

 private:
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
