#include "passes/analysis/writes.hpp"

#include <algorithm>

#include "passes/machine.hpp"

namespace tw::passes {

using ir::Id;

namespace {

bool any_between(const std::vector<Id>& ids, Id first, Id last) {
  const auto next = std::ranges::lower_bound(ids, first);
  return next != ids.end() && *next <= last;
}

}  // namespace

Id alias_class(const ir::Function& function, Id storage) {
  const bool may_alias =
      function[storage].code == ir::Opcode::argument && !facts_of(function, storage).disjoint;
  return may_alias ? ir::no_id : storage;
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
  const bool is_memory = function_.type(storage).kind == ir::Type::Kind::memory;
  return (is_memory && any_between(barriers_, first, last)) || any_store(storage, first, last);
}

bool Writes::any_store(Id storage, Id first, Id last) const {
  const auto writes = by_class_.find(alias_class(function_, storage));
  return writes != by_class_.end() && any_between(writes->second, first, last);
}

bool Writes::is_read_only(Id memory) const {
  return function_[memory].code == ir::Opcode::argument &&
         !by_class_.contains(alias_class(function_, memory));
}

}  // namespace tw::passes
