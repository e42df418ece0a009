#include <algorithm>
#include <map>
#include <optional>
#include <span>

#include "analysis/statement.hpp"
#include "lower/passes.hpp"
#include "lower/pipeline/backward_slice.hpp"
#include "lower/pipeline/operand_loads.hpp"
#include "lower/rewriter.hpp"
#include "support/packing.hpp"

namespace tw::passes {
namespace {

/// A tile whose elements are `start` plus their position on `axis`, or just `start` if that is -1.
struct Ramp {
  Id start;
  int axis;
};

class CoordinateSimplifier : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  static constexpr int max_depth = 8;

  Id rewrite(Id id, Op op) override {
    if (const auto known = hoisted_.find(id); known != hoisted_.end()) return known->second;
    if (op.is_loop()) hoist_coordinates(id);
    // What may be stored to texels has been decided from the coordinates as they were written.
    if (!op.has<Access>() || has_texels(format_of(function(), op.operands[operand::memory])))
      return keep(id, std::move(op));
    std::vector<AccessAxis>& axes = std::get<Access>(op.attribute).axes;
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      Id& coordinate = op.operands[operand::coordinates + axis];
      const std::optional<Ramp> ramp = as_ramp(coordinate, max_depth);
      if (!ramp) continue;
      if (ramp->axis >= 0) {
        if (axes[axis].tile_axis >= 0 ||
            std::ranges::count(axes, ramp->axis, &AccessAxis::tile_axis) > 0)
          continue;
        axes[axis].tile_axis = ramp->axis;
      }
      coordinate = ramp->start;
    }
    return keep(id, std::move(op));
  }

  void hoist_coordinates(Id loop) {
    source.walk(source[loop].regions[0], [&](Id product) {
      if (source[product].code != Opcode::matmul) return;
      for (const Id tile : std::span{source[product].operands}.first(2)) {
        for (const OperandLoad& each : find_operand_loads(source, tile))
          hoist_coordinates(loop, source[each.load]);
      }
    });
  }

  void hoist_coordinates(Id loop, const Op& load) {
    for (const Id id : std::span{load.operands}.subspan(operand::coordinates)) {
      if (id < loop || !source.type(id).is_tile() || hoisted_.contains(id)) continue;
      const auto slice = BackwardSlice::find(source, nesting_, writes_, loop, {id});
      if (slice && slice->is_invariant()) hoisted_[id] = slice->replay(*this).front();
    }
  }

  std::optional<Ramp> as_ramp(Id id, int depth) {
    if (type(id).is_scalar()) return Ramp{id, -1};
    const Op op = (*this)[id];
    if (op.code == Opcode::iota) return Ramp{index_constant(0), op.axis()};
    if (depth == 0 || (op.code != Opcode::add && op.category() != Category::view)) return {};
    std::optional<Ramp> ramp = as_ramp(op.operands[0], depth - 1);
    if (!ramp) return {};
    if (op.code == Opcode::add) {
      const std::optional<Ramp> other = as_ramp(op.operands[1], depth - 1);
      if (!other || (ramp->axis >= 0 && other->axis >= 0)) return {};
      return Ramp{add(Opcode::add, {ramp->start, other->start}), std::max(ramp->axis, other->axis)};
    }
    const Axes axes = axes_through(op, type(op.operands[0]).shape);
    if (!axes || op.code == Opcode::slice) return {};
    if (ramp->axis < 0) return ramp;
    const auto axis = std::ranges::find(*axes, ramp->axis);
    return Ramp{ramp->start, axis == axes->end() ? -1 : static_cast<int>(axis - axes->begin())};
  }

  Nesting nesting_{source};
  Writes writes_{source};
  std::map<Id, Id> hoisted_;
};

}  // namespace

Function simplify_coordinates(const Function& function, const Target& /*target*/) {
  return CoordinateSimplifier{function}.run();
}

}  // namespace tw::passes
