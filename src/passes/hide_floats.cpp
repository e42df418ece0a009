#include <array>

#include "passes/passes.hpp"
#include "passes/rewriter.hpp"
#include "target/carriers.hpp"

namespace tw::passes {
namespace {

/// A value is hidden by combining its bits with a zero that only the launch knows.
class FloatHider : public Rewriter {
 public:
  FloatHider(const Function& from, const Target& target)
      : Rewriter{from},
        computes_in_f16_{target::computes_in_f16(target)},
        lacks_precise_{target.api == Target::Api::opengl_es && !target.gles.has_gpu_shader5} {}

 private:
  Id rewrite(Id id, Op op) override {
    if (lacks_precise_) {
      if (op.category() == Category::elementwise && op.operands.size() > 1) hide_operands(op);
      return keep(id, std::move(op));
    }
    // A driver that keeps the order of operations is tempted only by values that it knows.
    const bool is_known = is_computed_float(op.type) && may_start_a_constant(op);
    const Id value = keep(id, std::move(op));
    return is_known ? hide(value, 0) : value;
  }

  [[nodiscard]] bool is_computed_float(const Type& value) const {
    return value.kind == Type::Kind::value && (value.element == f32 || value.element == f64 ||
                                               (value.element == f16 && computes_in_f16_));
  }

  /// Every other float comes from a tensor, from an argument or from other floats.
  [[nodiscard]] bool may_start_a_constant(const Op& op) const {
    if (op.code == Opcode::cast || op.code == Opcode::bitcast)
      return !is_computed_float(type(op.operands[0]));
    if (op.code != Opcode::load_flat) return op.code == Opcode::constant;
    const Op& memory = (*this)[op.operands[0]];
    return memory.code == Opcode::array && !memory.get<Storage>().values.empty();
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

  /// A grid that runs is not empty in any dimension.
  Id unknown_zero(int dimension) {
    Id& zero = zeros_.at(dimension);
    if (zero != no_id) return zero;
    zero = at_entry([&] {
      const Id groups = add(Opcode::group_count, {}, Axis{dimension});
      const Id is_empty = add(Opcode::eq, {groups, index_constant(0)});
      return named(add(Opcode::select, {is_empty, constant(1U), constant(0U)}), "unknown_zero");
    });
    return zero;
  }

  bool computes_in_f16_;
  bool lacks_precise_;
  std::array<Id, 3> zeros_{no_id, no_id, no_id};
};

}  // namespace

Function hide_floats(const Function& function, const Target& target) {
  if (!target.faults.float_algebra) return function;
  // What `fold` can work out exactly, it must work out before the constants are hidden from it too.
  const Function folded = fold(function, target);
  return FloatHider{folded, target}.run();
}

}  // namespace tw::passes
