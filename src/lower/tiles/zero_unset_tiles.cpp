#include <set>
#include <utility>

#include "analysis/initialisation.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

class Zeroer : public Rewriter {
 public:
  Zeroer(const Function& from, std::set<Id> unset) : Rewriter{from}, unset_{std::move(unset)} {}

 private:
  Id rewrite(Id id, Op op) override {
    if (!unset_.contains(id)) return keep(id, std::move(op));
    // A local tile may be declared in a branch that only some work-items take.
    if (op.code == Opcode::array) return at_entry([&] { return zero_local_tile(add(op)); });
    const Id variable = add(op);
    write(variable, constant(op.type.element, 0));
    return variable;
  }

  Id zero_local_tile(Id tile) {
    Access access{type(tile).shape, Scope::group, {}};
    std::vector<Id> operands{tile, constant(true), constant(element(tile), 0)};
    for (int axis = 0; axis < rank_of(access.shape); ++axis) {
      access.axes.push_back({axis, Border::unchecked, Border::unchecked});
      operands.push_back(index_constant(0));
    }
    add(Opcode::store, std::move(operands), std::move(access));
    add(Opcode::barrier, {}, Barrier{.global = false});
    return tile;
  }

  std::set<Id> unset_;
};

}  // namespace

Function zero_unset_tiles(Function function, const Target& /*target*/) {
  std::set<Id> unset = find_initialisation(function, function.body).maybe_unset;
  return unset.empty() ? std::move(function) : Zeroer{function, std::move(unset)}.run();
}

}  // namespace tw::passes
