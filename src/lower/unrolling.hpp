#pragma once

#include <algorithm>

#include "lower/rewriter.hpp"

namespace tw::passes {

/// The sum of `weigh` over what the driver's compiler sees once it has followed the unrolling
/// hints.
template <class Weigh>
std::int64_t sum_unrolled(const Function& function, const Region& region, const Weigh& weigh) {
  std::int64_t sum = 0;
  for (const Id id : region) {
    const Op& op = function[id];
    const std::int64_t copies =
        op.has<Loop>() ? std::max<std::int64_t>(op.get<Loop>().unroll, 1) : 1;
    sum += weigh(op);
    for (const Region& inner : op.regions) sum += copies * sum_unrolled(function, inner, weigh);
  }
  return sum;
}

}  // namespace tw::passes
