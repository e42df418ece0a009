#pragma once

#include <vector>

#include "ir/function.hpp"

namespace tw::ir {

/// Which operations stand inside which, in a function that is numbered in program order.
class Nesting {
 public:
  explicit Nesting(const Function& function);

  /// The branch or loop directly around `id`, or `no_id`.
  [[nodiscard]] Id parent(Id id) const { return parent_[id]; }
  /// The last operation inside `id`, or `id` itself.
  [[nodiscard]] Id last(Id id) const { return last_[id]; }
  /// Whether every path to `later` passes `earlier`.
  [[nodiscard]] bool dominates(Id earlier, Id later) const {
    return earlier < later && later <= last(region_of(earlier).back());
  }
  /// The region that `id` stands in.
  [[nodiscard]] const Region& region_of(Id id) const { return *region_[id]; }
  /// The innermost loop around `id`, or `no_id`.
  [[nodiscard]] Id enclosing_loop(Id id) const;
  /// The outermost loop that repeats `use` without repeating `definition`, or `no_id`.
  [[nodiscard]] Id loop_between(Id definition, Id use) const;

 private:
  const Function& function_;
  std::vector<Id> parent_;
  std::vector<Id> last_;
  std::vector<const Region*> region_;
};

/// For each operation, whether it has just one use, and that in its own region.
[[nodiscard]] std::vector<bool> find_single_uses(const Function& function);

}  // namespace tw::ir
