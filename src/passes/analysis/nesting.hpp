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
  /// The outermost loop that repeats `use` without repeating `definition`, or `no_id`.
  [[nodiscard]] ir::Id loop_between(ir::Id definition, ir::Id use) const;

 private:
  const ir::Function& function_;
  std::vector<ir::Id> parent_;
  std::vector<ir::Id> last_;
};

}  // namespace tw::passes
