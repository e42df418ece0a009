#pragma once

#include <optional>
#include <set>

#include "ir/function.hpp"

namespace tw::ir {

/// Which variables and local tiles may be used before they are written.
struct Initialisation {
  struct UnsetUse {
    Id user;
    Id object;
  };
  /// The first operation that, if it runs, needs an element that nothing can have set.
  std::optional<UnsetUse> certain;
  /// The variables and arrays with a read that not every path leads to by way of a write.
  std::set<Id> maybe_unset;
};

[[nodiscard]] Initialisation find_initialisation(const Function& function, const Region& body);

}  // namespace tw::ir
