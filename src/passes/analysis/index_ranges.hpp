#pragma once

#include <cstdint>
#include <limits>
#include <unordered_map>
#include <vector>

#include "ir/function.hpp"

namespace tw::passes {

/// What is known of every element of an `index` value.
struct Range {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();
  int zero_bits = 0;  ///< It is a multiple of 2 to this power.

  [[nodiscard]] bool within(std::int64_t least, std::int64_t greatest) const {
    return low >= least && high <= greatest;
  }
  [[nodiscard]] bool is_multiple_of(std::int64_t power_of_two) const;
  friend bool operator==(const Range&, const Range&) = default;
};

/// The ranges of a function's index values. The function may grow between questions.
class IndexRanges {
 public:
  /// Under the function's own assumptions.
  explicit IndexRanges(const ir::Function& function);
  /// For a launch with a 32-bit index and no size above `size_limit`.
  IndexRanges(const ir::Function& function, std::int64_t size_limit);

  /// A read from a slot may be anything that its type holds.
  [[nodiscard]] Range operator[](ir::Id id);

  /// An index that may not fit 32 bits, or `no_id`. This also follows values through slots.
  [[nodiscard]] ir::Id find_overflow();

 private:
  [[nodiscard]] Range compute(const ir::Op& op) const;
  [[nodiscard]] Range of_other_type(const ir::Op& op) const;
  [[nodiscard]] Range of_grid(const ir::Op& op) const;
  [[nodiscard]] Range of_arithmetic(const ir::Op& op) const;
  [[nodiscard]] bool fits_32_bits(ir::Id id);

  const ir::Function& function_;
  std::int64_t size_limit_;
  std::int64_t offset_limit_;
  std::vector<Range> ranges_;
  std::unordered_map<ir::Id, Range> slots_;
};

}  // namespace tw::passes
