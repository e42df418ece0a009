#pragma once

#include <cstdint>
#include <vector>

namespace tw {

/// The integers from `low` to `high`, with both ends. It is empty if `high` is less than `low`.
struct Interval {
  std::int64_t low;
  std::int64_t high;
};

/// A coefficient times an unknown integer in an interval.
struct LinearTerm {
  std::int64_t coefficient;
  Interval range;
};

/// The answer of a search that may run out of steps.
enum class Verdict : std::uint8_t { no, yes, undecided };

/// Whether the terms can add up to `total`. Their magnitudes must add up to less than 2^62.
///
/// This bounded Diophantine problem is NP-complete, so the search gives up after a few million
/// steps. Where each coefficient outweighs the smaller terms, as strides usually do, it takes a
/// few.
[[nodiscard]] Verdict can_add_up_to(const std::vector<LinearTerm>& terms, std::int64_t total);

}  // namespace tw
