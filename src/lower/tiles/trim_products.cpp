#include <algorithm>
#include <utility>

#include "ir/combiner.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

class Trimmer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (has_plain_arithmetic(op) && op.type.scope == Scope::group) {
      const Id lhs = filled_length(op.operands[0], 1);
      const Id rhs = filled_length(op.operands[1], 0);
      // Only where both are zero: zero times the other's infinity would be NaN.
      if (lhs != no_id && rhs != no_id) {
        const Id k_extent = index_constant(type(op.operands[0]).shape[1]);
        op.operands.push_back(
            named(add(Opcode::min, {add(Opcode::max, {lhs, rhs}), k_extent}), "k_extent"));
      }
    }
    return keep(id, std::move(op));
  }

  /// Returns the operand's axis that matches `axis`, or -1 if `op` may change zeros or that axis.
  [[nodiscard]] int axis_in_operand(const Op& op, int axis) const {
    if (op.code == Opcode::cast)  // That type has no zero.
      return op.type.element == f8e8m0 || element(op.operands[0]) == f8e8m0 ? -1 : axis;
    if (op.code == Opcode::neg) return axis;
    if (op.code == Opcode::transpose) return op.get<Permutation>().order[axis];
    if (op.code != Opcode::reshape || axis != op.type.rank() - 1) return -1;
    const Shape& from = type(op.operands[0]).shape;
    return !from.empty() && from.back() == op.type.shape.back() ? rank_of(from) - 1 : -1;
  }

  /// The position on `axis` from which `tile` is zero, or `no_id` if that is not known.
  Id filled_length(Id tile, int axis) {
    for (; (*this)[tile].code != Opcode::load; tile = (*this)[tile].operands[0]) {
      axis = axis_in_operand((*this)[tile], axis);
      if (axis < 0) return no_id;
    }
    const Op load = (*this)[tile];

    const auto fill = splat_of((*this)[load.operands[operand::value]]);
    const std::vector<AccessAxis>& axes = load.get<Access>().axes;
    const auto along = std::ranges::find(axes, axis, &AccessAxis::tile_axis);
    if (!fill || fill->bits() != 0 || along == axes.end() || along->high != Border::fill)
      return no_id;

    const auto memory_axis = static_cast<int>(along - axes.begin());
    const Id start = load.operands[operand::coordinates + memory_axis];
    if (!type(start).is_scalar()) return no_id;
    const Id size = add(Opcode::size, {load.operands[operand::memory]}, Axis{memory_axis});
    // A start far below zero must not overflow the difference.
    const Id least = index_constant(-load.type.shape[axis]);
    return add(Opcode::sub, {size, add(Opcode::max, {start, least})});
  }
};

}  // namespace

Function trim_products(Function function, const Target& /*target*/) {
  // Work-items that share a product run K unrolled, which is worth more.
  return items_per_group(function) == 1 ? Trimmer{function}.run() : std::move(function);
}

}  // namespace tw::passes
