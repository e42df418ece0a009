#pragma once

#include <vector>

#include "ir/function.hpp"

namespace tw::passes {

/// Which operations stand inside which, in a function that is numbered in program order.
class Nesting {
 public:
  explicit Nesting(const ir::Function& function);

  /// The branch or loop directly around `id`, or `no_id`.
  [[nodiscard]] ir::Id parent(ir::Id id) const { return parent_[id]; }
  /// The last operation inside `id`, or `id` itself.
  [[nodiscard]] ir::Id last(ir::Id id) const { return last_[id]; }
  /// Whether every path to `later` passes `earlier`.
  [[nodiscard]] bool dominates(ir::Id earlier, ir::Id later) const {
    return earlier < later && later <= last(region_of(earlier).back());
  }
  /// The region that `id` stands in.
  [[nodiscard]] const ir::Region& region_of(ir::Id id) const { return *region_[id]; }
  /// The outermost loop that repeats `use` without repeating `definition`, or `no_id`.
  [[nodiscard]] ir::Id loop_between(ir::Id definition, ir::Id use) const;

 private:
  const ir::Function& function_;
  std::vector<ir::Id> parent_;
  std::vector<ir::Id> last_;
  std::vector<const ir::Region*> region_;
};

/// For each operation, whether it has just one use, and that in its own region.
[[nodiscard]] std::vector<bool> find_single_uses(const ir::Function& function);

}  // namespace tw::passes
