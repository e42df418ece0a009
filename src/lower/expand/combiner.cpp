#include "lower/expand/combiner.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace tw::passes {
namespace {

std::optional<Scalar> identity_of(Opcode code, DataType element, std::int64_t index_bytes) {
  switch (code) {
    case Opcode::add:
    case Opcode::bit_or:
    case Opcode::bit_xor: return convert(0, element);
    case Opcode::mul: return convert(1, element);
    case Opcode::bit_and: return convert(-1, element);
    case Opcode::min:
    case Opcode::max: break;
    default: return std::nullopt;
  }
  // min and max ignore a NaN, and a line of nothing else must give one.
  if (is_float(element)) return convert(std::numeric_limits<float>::quiet_NaN(), element);
  const DataType held = element == index ? signed_of_size(index_bytes) : element;
  return convert(code == Opcode::min ? highest_of(held) : lowest_of(held), element);
}

/// The opcode that is all of a region, if it has an identity. Those are all commutative.
std::optional<Opcode> as_plain_opcode(const CombinerRegion& region) {
  constexpr std::array<Id, 2> both{CombinerRegion::earlier, CombinerRegion::later};
  const Op& op = region.function[region.result];
  if (!std::ranges::is_permutation(op.operands, both) || !identity_of(op.code, op.type.element, 8))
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
  for (Op op : std::span{region_->function.ops}.subspan(values.size())) {
    for (Id& operand : op.operands) operand = values[operand];
    values.push_back(out_.add(std::move(op)));
  }
  return values[region_->result];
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
