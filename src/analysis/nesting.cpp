#include "analysis/nesting.hpp"

#include <algorithm>

namespace tw::ir {

Nesting::Nesting(const Function& function)
    : function_{function},
      parent_(function.ops.size(), no_id),
      last_(function.ops.size()),
      region_(function.ops.size(), &function.body) {
  for (auto id = static_cast<Id>(function.ops.size()) - 1; id >= 0; --id) {
    last_[id] = id;
    for (const Region& region : function[id].regions) {
      for (const Id child : region) {
        parent_[child] = id;
        region_[child] = &region;
        last_[id] = std::max(last_[id], last_[child]);
      }
    }
  }
}

Id Nesting::enclosing_loop(Id id) const {
  for (id = parent(id); id != no_id && !function_[id].is_loop();) id = parent(id);
  return id;
}

Id Nesting::loop_between(Id definition, Id use) const {
  Id loop = no_id;
  for (Id around = parent_[use]; around > definition; around = parent_[around]) {
    if (function_[around].is_loop()) loop = around;
  }
  return loop;
}

std::vector<bool> find_single_uses(const Function& function) {
  const Nesting nesting{function};
  const std::vector<int> uses = count_uses(function);
  std::vector<bool> is_single(function.ops.size());
  function.walk([&](Id user) {
    for (const Id id : function[user].operands)
      is_single[id] = uses[id] == 1 && &nesting.region_of(id) == &nesting.region_of(user);
  });
  return is_single;
}

}  // namespace tw::ir
