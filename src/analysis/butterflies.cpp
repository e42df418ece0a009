#include "analysis/butterflies.hpp"

namespace tw::ir {
namespace {

/// As `butterfly_distance`, for the bits of `lane` that are in `mask`.
std::optional<std::int64_t> distance_from_own_lane(const Function& function, Id lane,
                                                   std::int64_t mask) {
  const Op& op = function[lane];
  if (op.code == Opcode::local_id && op.dimension() == 0) return 0;
  if (op.code != Opcode::add && op.code != Opcode::bit_and && op.code != Opcode::bit_xor) return {};
  for (const int position : {0, 1}) {
    const Op& other = function[op.operands[1 - position]];
    // A number in a group of several rows adds multiples of the rows' length.
    const bool adds_rows = op.code == Opcode::add && other.code == Opcode::mul;
    const std::optional<Scalar> constant =
        splat_of(adds_rows ? function[other.operands[1]] : other);
    if (!constant) continue;
    const std::int64_t bits = as_int(*constant) & mask;
    const std::optional<std::int64_t> inner =
        distance_from_own_lane(function, op.operands[position], mask);
    if (inner && op.code == Opcode::bit_xor) return *inner ^ bits;
    return bits == (op.code == Opcode::add ? 0 : mask) ? inner : std::nullopt;
  }
  return {};
}

}  // namespace

std::optional<std::int64_t> butterfly_distance(const Function& function, const Op& shuffle) {
  return distance_from_own_lane(function, shuffle.operands[1], shuffle.subgroup_size() - 1);
}

}  // namespace tw::ir
