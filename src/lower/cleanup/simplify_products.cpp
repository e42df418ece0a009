#include <set>

#include "analysis/nesting.hpp"
#include "ir/combiner.hpp"
#include "ir/type_rules.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

class ProductSimplifier : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (has_plain_arithmetic(op)) narrow_operands(op);
    Id result = no_id;
    if (op.code == Opcode::add || (op.code == Opcode::sub && is_float(op.type.element))) {
      const bool subtracts = op.code == Opcode::sub;
      // A lone product joins a sum of many, and not the other way round.
      const int first = !subtracts && !is_bare(op.operands[1]) && is_bare(op.operands[0]) ? 0 : 1;
      result = accumulate(op.operands[first], op.operands[1 - first], subtracts);
      if (result == no_id && !subtracts)
        result = accumulate(op.operands[1 - first], op.operands[first], false);
    }
    if (result == no_id) result = keep(id, std::move(op));
    if ((*this)[result].code == Opcode::matmul && !has_single_use_[id]) shared_.insert(result);
    return result;
  }

  /// Operands that were widened to the accumulator's type give the same products as they were.
  void narrow_operands(Op& product) {
    const Id lhs = before_widening(product.operands[0]);
    const Id rhs = before_widening(product.operands[1]);
    if (lhs == no_id || rhs == no_id || !ir::rules::can_multiply(element(lhs), element(rhs)))
      return;
    product.operands[0] = lhs;
    product.operands[1] = rhs;
  }

  Id before_widening(Id tile) {
    Op op = (*this)[tile];
    if (op.code == Opcode::cast) {
      const DataType narrow = element(op.operands[0]);
      if (narrow == boolean || narrow == f8e8m0 || accumulator_of(narrow) != op.type.element)
        return no_id;
      return narrow == i4 || narrow == u4 ? cast(op.operands[0], narrow == i4 ? i8 : u8)
                                          : op.operands[0];
    }
    if (op.code != Opcode::transpose && op.code != Opcode::reshape) return no_id;
    op.operands[0] = before_widening(op.operands[0]);
    return op.operands[0] == no_id ? no_id : add(std::move(op));
  }

  [[nodiscard]] bool is_bare(Id product) const {
    if (!has_plain_arithmetic((*this)[product])) return false;
    const auto start = splat_of((*this)[(*this)[product].operands[2]]);
    return start && start->bits() == 0;
  }

  /// Makes a product, or a sum of products, start from `addend` in place of zero. Gives `no_id` if
  /// `sum` is anything else.
  Id accumulate(Id sum, Id addend, bool subtracts) {
    if (!has_plain_arithmetic((*this)[sum]) || shared_.contains(sum)) return no_id;
    Op product = (*this)[sum];
    product.operands[2] =
        is_bare(sum) ? addend : accumulate(product.operands[2], addend, subtracts);
    // A small float cannot be negated.
    if (product.operands[2] == no_id || (subtracts && is_low_bit(element(product.operands[0]))))
      return no_id;
    if (subtracts) product.operands[0] = add(Opcode::neg, {product.operands[0]});
    return add(std::move(product));
  }

  std::vector<bool> has_single_use_ = find_single_uses(source);
  /// Products that cannot move into a sum, since they have another use or it is in another region.
  std::set<Id> shared_;
};

}  // namespace

Function simplify_products(const Function& function, const Target& /*target*/) {
  return ProductSimplifier{function}.run();
}

}  // namespace tw::passes
