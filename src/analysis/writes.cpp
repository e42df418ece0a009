#include "analysis/writes.hpp"

#include <algorithm>

namespace tw::ir {

namespace {

bool any_between(const std::vector<Id>& ids, Id first, Id last) {
  const auto next = std::ranges::lower_bound(ids, first);
  return next != ids.end() && *next <= last;
}

}  // namespace

Id alias_class(const Function& function, Id object) {
  const bool may_alias =
      function[object].code == Opcode::argument && !facts_of(function, object).disjoint;
  return may_alias ? no_id : object;
}

Writes::Writes(const Function& function) : function_{function} {
  function.walk([&](Id id) {
    // Raw code may hold a barrier.
    const Opcode code = function[id].code;
    if (code == Opcode::barrier || code == Opcode::raw) barriers_.push_back(id);
    for (const Id object : written_by(function, function[id])) {
      by_class_[alias_class(function, object)].push_back(id);
    }
  });
}

bool Writes::any(Id object, Id first, Id last) const {
  const bool is_memory = function_.type(object).kind == Type::Kind::memory;
  return (is_memory && any_between(barriers_, first, last)) || any_store(object, first, last);
}

bool Writes::any_store(Id object, Id first, Id last) const {
  const auto writes = by_class_.find(alias_class(function_, object));
  return writes != by_class_.end() && any_between(writes->second, first, last);
}

bool Writes::is_read_only(Id memory) const {
  return function_[memory].code == Opcode::argument &&
         !by_class_.contains(alias_class(function_, memory));
}

}  // namespace tw::ir
