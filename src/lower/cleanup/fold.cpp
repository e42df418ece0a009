#include <algorithm>
#include <optional>

#include "analysis/index_ranges.hpp"
#include "ir/evaluate.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

class Folder : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (op.code == Opcode::if_else) {
      if (const auto condition = splat(op.operands[0])) {
        rewrite_region(source[id].regions[condition->bits() != 0 ? 0 : 1]);
        return no_id;
      }
    }
    if (op.effect() != Effect::none) return keep(id, std::move(op));
    const Id simpler = simplify(op);
    if (simpler == no_id) return add(std::move(op));
    if ((*this)[simpler].name.empty()) named(simpler, op.name);
    return broadcast(simpler, op.type.shape);
  }

  /// Something equal to `op`, which may be a scalar in place of a tile, or `no_id`.
  Id simplify(const Op& op) {
    switch (op.category()) {
      case Category::source: return simplify_source(op);
      case Category::view: return simplify_view(op);
      case Category::lowered:
        return op.code == Opcode::assume || op.code == Opcode::intrinsic ? no_id
                                                                         : simplify_components(op);
      case Category::elementwise: break;
      default: return no_id;
    }
    const auto is_known = [&](Id operand) { return splat(operand).has_value(); };
    // Inexact results of the host's math library must not reach the generated text.
    if (std::ranges::all_of(op.operands, is_known) && !op.is(Flag::math_function)) {
      std::vector<Scalar> values;
      values.reserve(op.operands.size());
      for (const Id operand : op.operands) values.push_back(*splat(operand));
      return constant(evaluate(op, values));
    }
    if (op.code == Opcode::cast) return before_round_trip(op);
    if (op.code == Opcode::select) {
      const auto condition = splat(op.operands[0]);
      return condition ? op.operands[condition->bits() != 0 ? 1 : 2] : no_id;
    }
    if (op.operands.size() != 2 || is_float(element(op.operands[0]))) return no_id;
    const Id same = apply_identity(op.code, op.operands[0], op.operands[1]);
    if (same != no_id || element(op.operands[0]) != index) return same;
    return apply_ranges(op.code, op.operands[0], op.operands[1]);
  }

  /// A float that was widened narrows back to what it was.
  [[nodiscard]] Id before_round_trip(const Op& narrowing) const {
    const Op& wide = (*this)[narrowing.operands[0]];
    const DataType result = narrowing.type.element;
    const bool undoes = wide.code == Opcode::cast && element(wide.operands[0]) == result &&
                        is_float(result) && is_float(wide.type.element) &&
                        size_of(wide.type.element) > size_of(result) && !is_low_bit(result);
    return undoes ? wide.operands[0] : no_id;
  }

  Id simplify_source(const Op& op) {
    if (op.code == Opcode::constant) return no_id;
    if (op.code == Opcode::stride || op.code == Opcode::offset) {
      const Id memory = op.operands[0];
      const bool is_dense = (*this)[memory].code == Opcode::array ||
                            format_of(function(), memory).layout() == DataLayout::bhwc;
      if (!is_dense) return no_id;
      return op.code == Opcode::stride ? dense_stride(memory, op.axis()) : index_constant(0);
    }
    // A range of one value: a static size, a group's size, the id in a dimension of extent 1.
    const Id copy = add(op);
    const Interval range = ranges_[copy];
    return range.low == range.high && op.code != Opcode::tile_origin ? index_constant(range.low)
                                                                     : copy;
  }

  Id dense_stride(Id memory, int axis) {
    const auto simplified = [&](Op op) {
      const Id simpler = simplify(op);
      return simpler == no_id ? add(std::move(op)) : simpler;
    };
    Id stride = index_constant(1);
    for (int inner = type(memory).rank() - 1; inner > axis; --inner) {
      const Id size = simplified({Opcode::size, {memory}, Axis{inner}});
      stride = simplified({Opcode::mul, {stride, size}, {}, Type::value(index)});
    }
    return stride;
  }

  Id simplify_view(const Op& op) {
    if (op.code == Opcode::gather || op.code == Opcode::reinterpret) return no_id;
    const Id tile = op.operands[0];
    const Op& inner = (*this)[tile];
    if (inner.code == Opcode::broadcast && type(inner.operands[0]).is_scalar()) {
      return inner.operands[0];
    }
    if (const auto value = splat(tile); value && inner.type.is_tile()) return constant(*value);
    return op.code != Opcode::transpose && inner.type.shape == op.type.shape ? tile : no_id;
  }

  [[nodiscard]] Id simplify_components(const Op& op) const {
    const Op& first = (*this)[op.operands[0]];
    if (op.code == Opcode::extract) {
      if (first.code == Opcode::pack && type(first.operands[0]).is_scalar())
        return first.operands[op.component()];
      return first.code == Opcode::broadcast ? first.operands[0] : no_id;
    }
    return first.type.is_scalar() &&
                   std::ranges::count(op.operands, op.operands[0]) == std::ssize(op.operands)
               ? op.operands[0]
               : no_id;
  }

  /// For integers and bool.
  [[nodiscard]] Id apply_identity(Opcode code, Id a, Id b) const {
    const bool is_logic = element(a) == boolean;
    switch (code) {
      case Opcode::bit_or:
        if (is_logic && (is(a, 1) || is(b, 1))) return is(a, 1) ? a : b;
        [[fallthrough]];
      case Opcode::add:
      case Opcode::bit_xor:
        if (is(a, 0)) return b;
        [[fallthrough]];
      case Opcode::sub:
      case Opcode::shl:
      case Opcode::shr: return is(b, 0) ? a : no_id;
      case Opcode::bit_and:
      case Opcode::mul:
        if (is(a, 0) || is(b, 0)) return is(a, 0) ? a : b;
        if (code == Opcode::bit_and && !is_logic) return no_id;
        if (is(a, 1)) return b;
        [[fallthrough]];
      case Opcode::div: return is(b, 1) ? a : no_id;
      default: return no_id;
    }
  }

  Id apply_ranges(Opcode code, Id a, Id b) {
    const Interval x = ranges_[a];
    const Interval y = ranges_[b];
    const auto decide = [&](bool always, bool never) {
      return always || never ? constant(always) : no_id;
    };
    const bool apart = x.high < y.low || x.low > y.high;
    const bool below = x.low >= 0 && x.high < y.low;
    switch (code) {
      case Opcode::lt: return decide(x.high < y.low, x.low >= y.high);
      case Opcode::le: return decide(x.high <= y.low, x.low > y.high);
      case Opcode::gt: return decide(x.low > y.high, x.high <= y.low);
      case Opcode::ge: return decide(x.low >= y.high, x.high < y.low);
      case Opcode::eq: return decide(false, apart);
      case Opcode::ne: return decide(apart, false);
      case Opcode::div: return below ? index_constant(0) : no_id;
      case Opcode::rem: return below ? a : no_id;
      case Opcode::max: std::swap(a, b); [[fallthrough]];
      case Opcode::min:
        if (x.high <= y.low) return a;
        return y.high <= x.low ? b : no_id;
      default: return no_id;
    }
  }

  [[nodiscard]] std::optional<Scalar> splat(Id id) const {
    const Op& op = (*this)[id];
    return splat_of(op.code == Opcode::broadcast ? (*this)[op.operands[0]] : op);
  }

  [[nodiscard]] bool is(Id id, std::uint64_t number) const {
    const auto value = splat(id);
    return value && value->bits() == number;
  }

  IndexRanges ranges_{function()};
};

}  // namespace

Function fold(const Function& function, const Target& /*target*/) { return Folder{function}.run(); }

}  // namespace tw::passes
