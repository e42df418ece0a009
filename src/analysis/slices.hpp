#pragma once

#include "ir/function.hpp"

namespace tw::ir {

/// Whether two writes of slices are sure to have no element in common.
[[nodiscard]] inline bool write_apart(const Function& function, const Op& a, const Op& b) {
  if (!a.has<Slice>() || !b.has<Slice>()) return false;
  const auto& own = a.get<Slice>();
  const auto& other = b.get<Slice>();
  const auto last = [&](const Op& write, std::size_t axis) {
    const auto& [start, step] = write.get<Slice>();
    return start[axis] + (function.type(write.operands[1]).shape[axis] - 1) * step[axis];
  };
  for (std::size_t axis = 0; axis < own.start.size(); ++axis) {
    const bool alternate = own.step[axis] == other.step[axis] &&
                           (own.start[axis] - other.start[axis]) % own.step[axis] != 0;
    if (alternate || last(a, axis) < other.start[axis] || last(b, axis) < own.start[axis])
      return true;
  }
  return false;
}

}  // namespace tw::ir
