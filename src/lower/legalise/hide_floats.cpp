#include <algorithm>
#include <array>
#include <utility>

#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "target/carriers.hpp"

namespace tw::passes {
namespace {

/// A value is hidden by combining its bits with a zero that only the launch knows.
class FloatHider : public Rewriter {
 public:
  FloatHider(const Function& from, const Target& target) : Rewriter{from}, target_{target} {}

 private:
  Id rewrite(Id id, Op op) override {
    if (!target_.faults.float_algebra) {
      hide_bounds(op);
      return keep(id, std::move(op));
    }
    if (!features_.keeps_float_order) {
      if (op.category() == Category::elementwise && op.operands.size() > 1) hide_operands(op);
      return keep(id, std::move(op));
    }
    // A driver that keeps the order of operations is tempted only by values that it knows.
    const bool is_known = is_computed_float(op.type) && may_start_a_constant(op);
    const Id value = keep(id, std::move(op));
    return is_known ? hide(value, 0) : value;
  }

  /// The constants that a driver might hold against the range of the other operand.
  void hide_bounds(Op& op) {
    constexpr std::array bounding{Opcode::lt, Opcode::le, Opcode::gt, Opcode::ge, Opcode::min};
    if (std::ranges::count(bounding, op.code) == 0) return;
    for (Id& operand : op.operands) {
      if (is_computed_float(type(operand)) && splat_of((*this)[operand]))
        operand = hide(operand, 0);
    }
  }

  [[nodiscard]] bool is_computed_float(const Type& value) const {
    return value.kind == Type::Kind::value && (value.element == f32 || value.element == f64 ||
                                               (value.element == f16 && features_.computes_in_f16));
  }

  /// Every other float comes from a tensor, from an argument or from other floats.
  [[nodiscard]] bool may_start_a_constant(const Op& op) const {
    if (op.code == Opcode::cast || op.code == Opcode::bitcast)
      return !is_computed_float(type(op.operands[0]));
    if (op.code != Opcode::load_flat) return op.code == Opcode::constant;
    const Op& memory = (*this)[op.operands[0]];
    return memory.code == Opcode::array && !memory.get<Placement>().values.empty();
  }

  /// Each position has a zero of its own, or the driver would still see that `x - x` has one `x`.
  void hide_operands(Op& op) {
    for (int position = 0; position < std::ssize(op.operands); ++position) {
      Id& operand = op.operands[position];
      if (is_computed_float(type(operand))) operand = hide(operand, position);
    }
  }

  Id hide(Id value, int which_zero) {
    const DataType original = element(value);
    const DataType bits = unsigned_of_size(size_of(original));
    const Id zero = cast(unknown_zero(which_zero), bits);
    return bitcast(add(Opcode::bit_xor, {bitcast(value, bits), zero}), original);
  }

  Id unknown_zero(int dimension) {
    Id& zero = zeros_.at(dimension);
    if (zero == no_id)
      zero = at_entry([&] { return emit_unknown_zero(*this, features_, dimension); });
    return zero;
  }

  const Target& target_;
  target::Features features_ = target::features_of(target_);
  std::array<Id, 3> zeros_{no_id, no_id, no_id};
};

}  // namespace

Function hide_floats(Function function, const Target& target) {
  if (!target.faults.float_algebra)
    return target.faults.float_ranges ? FloatHider{function, target}.run() : std::move(function);
  // What `fold` can work out exactly, it must work out before the constants are hidden from it too.
  const Function folded = fold(function, target);
  return FloatHider{folded, target}.run();
}

}  // namespace tw::passes
