#include "support/diophantine.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "support/types.hpp"

namespace tw {
namespace {

/// Any count of steps from 0 to `max_count`. The size is positive.
struct Steps {
  std::int64_t size;
  std::int64_t max_count;
};

/// Merges steps that leave no gaps between the multiples of shorter ones into those.
std::vector<Steps> merge_dense_steps(std::vector<Steps> steps) {
  std::ranges::sort(steps, {}, &Steps::size);
  std::vector<Steps> merged;
  for (const Steps& each : steps) {
    const auto base = std::ranges::find_if(merged, [&](const Steps& shorter) {
      return each.size % shorter.size == 0 && each.size / shorter.size <= shorter.max_count + 1;
    });
    if (base == merged.end()) {
      merged.push_back(each);
    } else {
      base->max_count += each.size / base->size * each.max_count;
    }
  }
  return merged;
}

/// A depth-first search, which always branches on the term with the fewest possible counts.
class StepSearch {
 public:
  Verdict reaches(std::span<Steps> steps, std::int64_t distance) {
    if (distance == 0) return Verdict::yes;
    if (--budget_ < 0) return Verdict::undecided;
    std::int64_t reach = 0;
    std::int64_t divisor = 0;
    for (const auto [size, max_count] : steps) {
      reach += size * max_count;
      divisor = std::gcd(divisor, size);
    }
    if (distance < 0 || distance > reach || distance % divisor != 0) return Verdict::no;

    const auto possible_counts = [&](const Steps& each) {
      const std::int64_t beyond_others = distance - (reach - each.size * each.max_count);
      return Interval{ceil_div(std::max<std::int64_t>(beyond_others, 0), each.size),
                      std::min(distance / each.size, each.max_count)};
    };
    const auto width = [&](const Steps& each) {
      const auto [low, high] = possible_counts(each);
      return high - low;
    };
    std::swap(steps.front(), *std::ranges::min_element(steps, {}, width));
    const auto [low, high] = possible_counts(steps.front());
    for (std::int64_t count = low; count <= high; ++count) {
      const Verdict rest = reaches(steps.subspan(1), distance - count * steps.front().size);
      if (rest != Verdict::no) return rest;
    }
    return Verdict::no;
  }

 private:
  int budget_ = 1 << 22;
};

}  // namespace

Verdict can_add_up_to(const std::vector<LinearTerm>& terms, std::int64_t total) {
  std::vector<Steps> steps;
  for (const auto& [coefficient, range] : terms) {
    if (range.high < range.low) return Verdict::no;
    total -= coefficient * (coefficient > 0 ? range.low : range.high);
    if (coefficient != 0 && range.high > range.low)
      steps.push_back({std::abs(coefficient), range.high - range.low});
  }
  steps = merge_dense_steps(std::move(steps));
  return StepSearch{}.reaches(steps, total);
}

}  // namespace tw
