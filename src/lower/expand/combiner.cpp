#include "lower/expand/combiner.hpp"

#include <algorithm>
#include <array>

namespace tw::passes {
namespace {

/// The opcode that is all of a region, if it has an identity. Those are all commutative.
std::optional<Opcode> as_plain_opcode(const CombinerRegion& region) {
  constexpr std::array<Id, 2> both{CombinerRegion::earlier, CombinerRegion::later};
  const Op& op = region.function[region.result];
  if (!std::ranges::is_permutation(op.operands, both) || !identity_of(op.code, op.type.element))
    return std::nullopt;
  return op.code;
}

}  // namespace

LineCombiner::LineCombiner(Expansion& out, const Op& op)
    : out_{out},
      op_{op},
      region_{combiner_region(op)},
      plain_{region_ != nullptr ? as_plain_opcode(*region_)
                                : std::get<Opcode>(op.get<Reduction>().combiner)} {}

Id LineCombiner::combine(Id earlier, Id later) const {
  if (plain_) return out_.add(*plain_, {earlier, later});
  std::vector<Id> values{earlier, later};
  for (const Id capture : std::span{op_.operands}.subspan(1))
    values.push_back(out_.mapped(capture));
  return inline_region(out_, *region_, std::move(values));
}

Id LineCombiner::nothing() const {
  if (!plain_) return out_.constant(element(), 0);
  return out_.constant(*identity_of(*plain_, element(), bytes_of(out_.source, index)));
}

Id LineCombiner::after(Id has_earlier, Id earlier, Id later) const {
  const Id combined = combine(earlier, later);
  return plain_ ? combined : out_.add(Opcode::select, {has_earlier, combined, later});
}

Id LineCombiner::before(Id earlier, Id has_later, Id later) const {
  const Id combined = combine(earlier, later);
  return plain_ ? combined : out_.add(Opcode::select, {has_later, combined, earlier});
}

Id LineCombiner::has_predecessor(const Affine& offset) const {
  return out_.add(Opcode::gt, {offset.emit(out_), out_.index_constant(0)});
}

}  // namespace tw::passes
