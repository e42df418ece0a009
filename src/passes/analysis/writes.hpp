#pragma once

#include <unordered_map>
#include <vector>

#include "ir/function.hpp"

namespace tw::passes {

/// The same number for any two slots or memories that may overlap.
[[nodiscard]] ir::Id alias_class(const ir::Function& function, ir::Id storage);

/// Where slots and memories change, in a function that is numbered in program order.
class Writes {
 public:
  explicit Writes(const ir::Function& function);

  /// Whether an operation in [first, last] may change `storage`. At a barrier any memory may.
  [[nodiscard]] bool any(ir::Id storage, ir::Id first, ir::Id last) const;
  /// The same without regard to barriers.
  [[nodiscard]] bool any_store(ir::Id storage, ir::Id first, ir::Id last) const;
  /// Whether it is a tensor argument that the kernel never changes.
  [[nodiscard]] bool is_read_only(ir::Id memory) const;

 private:
  const ir::Function& function_;
  std::unordered_map<ir::Id, std::vector<ir::Id>> by_class_;
  std::vector<ir::Id> barriers_;
};

}  // namespace tw::passes
