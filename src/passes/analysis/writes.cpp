#include "passes/analysis/writes.hpp"

#include <algorithm>

namespace tw::passes {

using ir::Id;

Id alias_class(const ir::Function& function, Id storage) {
  const bool disjoint = function.assumptions && function.assumptions->facts.disjoint;
  return function[storage].code == ir::Opcode::argument && !disjoint ? ir::no_id : storage;
}

Writes::Writes(const ir::Function& function) : function_{function} {
  function.walk([&](Id id) {
    // Raw code may hold a barrier.
    const ir::Opcode code = function[id].code;
    if (code == ir::Opcode::barrier || code == ir::Opcode::raw) barriers_.push_back(id);
    for (const Id storage : written_by(function, function[id])) {
      by_class_[alias_class(function, storage)].push_back(id);
    }
  });
}

bool Writes::any(Id storage, Id first, Id last) const {
  const auto any_of = [&](const std::vector<Id>& ids) {
    const auto next = std::ranges::lower_bound(ids, first);
    return next != ids.end() && *next <= last;
  };
  if (function_.type(storage).kind == ir::Type::Kind::memory && any_of(barriers_)) return true;
  const auto writes = by_class_.find(alias_class(function_, storage));
  return writes != by_class_.end() && any_of(writes->second);
}

}  // namespace tw::passes
