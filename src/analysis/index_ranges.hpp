#pragma once

#include <cstdint>
#include <limits>
#include <unordered_map>
#include <vector>

#include "ir/function.hpp"

namespace tw::ir {

/// The ranges of a function's index values. The function may grow between questions.
class IndexRanges {
 public:
  /// Under the function's own assumptions.
  explicit IndexRanges(const Function& function);
  /// For a launch with a 32-bit index and no size above `size_limit`.
  IndexRanges(const Function& function, std::int64_t size_limit);

  /// A read from a variable may be anything that its type holds.
  [[nodiscard]] Interval operator[](Id id);

  /// An index that may not fit 32 bits, or `no_id`. This also follows values through variables.
  [[nodiscard]] Id find_overflow();

 private:
  [[nodiscard]] Interval compute(const Op& op) const;
  [[nodiscard]] Interval of_other_type(const Op& op) const;
  [[nodiscard]] Interval of_reduction(const Op& op) const;
  /// The ranges in the combiner's region of `op`, when both its operands lie in `elements`.
  [[nodiscard]] IndexRanges in_combiner(const Op& op, Interval elements) const;
  [[nodiscard]] Interval of_grid(const Op& op) const;
  [[nodiscard]] Interval of_arithmetic(const Op& op) const;
  [[nodiscard]] bool fits_32_bits(Id id);

  const Function& function_;
  std::int64_t size_limit_;
  std::int64_t offset_limit_;
  std::vector<Interval> ranges_;
  std::unordered_map<Id, Interval> variables_;
};

}  // namespace tw::ir
