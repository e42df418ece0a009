#pragma once

#include <unordered_map>
#include <vector>

#include "ir/function.hpp"

namespace tw::ir {

/// The same number for any two variables or memories that may overlap.
[[nodiscard]] Id alias_class(const Function& function, Id object);

/// Where variables and memories change, in a function that is numbered in program order.
class Writes {
 public:
  explicit Writes(const Function& function);

  /// Whether an operation in [first, last] may change `object`. At a barrier any memory may.
  [[nodiscard]] bool any(Id object, Id first, Id last) const;
  /// The same without regard to barriers.
  [[nodiscard]] bool any_store(Id object, Id first, Id last) const;
  /// Whether it is a tensor argument that the kernel never changes.
  [[nodiscard]] bool is_read_only(Id memory) const;

 private:
  const Function& function_;
  std::unordered_map<Id, std::vector<Id>> by_class_;
  std::vector<Id> barriers_;
};

}  // namespace tw::ir
