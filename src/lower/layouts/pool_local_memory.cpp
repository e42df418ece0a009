#include <algorithm>
#include <map>

#include "analysis/nesting.hpp"
#include "analysis/statement.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

struct Lifetime {
  Id variable;
  Id first;
  Id last;
};

struct Pool {
  DataType element;
  std::int64_t bytes;
  Id busy_until;
};

/// Of the local variables, ordered by their start.
std::vector<Lifetime> find_lifetimes(const Function& function) {
  const Nesting nesting{function};
  std::map<Id, Lifetime> by_variable;
  const auto touch = [&](Id variable, Id at) {
    if (variable == no_id || function[variable].code != Opcode::variable) return;
    if (function[variable].get<Placement>().space != Space::local) return;
    const Id loop = nesting.loop_between(variable, at);
    const Lifetime here{variable, loop == no_id ? at : loop,
                        loop == no_id ? at : nesting.last(loop)};
    Lifetime& lifetime = by_variable.try_emplace(variable, here).first->second;
    lifetime = {variable, std::min(lifetime.first, here.first), std::max(lifetime.last, here.last)};
  };
  for (const Statement& statement : find_statements(function)) {
    touch(statement.destination, statement.root);
    for (const Leaf& leaf : statement.leaves) touch(function[leaf.id].operands[0], statement.root);
  }
  function.walk([&](Id id) {
    if (function[id].code == Opcode::read) touch(function[id].operands[0], id);
  });

  std::vector<Lifetime> lifetimes;
  lifetimes.reserve(by_variable.size());
  for (const auto& [variable, lifetime] : by_variable) lifetimes.push_back(lifetime);
  std::ranges::sort(lifetimes, {},
                    [](Lifetime each) { return std::pair{each.first, each.variable}; });
  return lifetimes;
}

/// Puts each variable into the tightest free pool, or the one that must grow least, or a new one.
std::vector<Pool> fill_pools(Function& function, const std::vector<Lifetime>& lifetimes) {
  constexpr Id forever = std::numeric_limits<Id>::max();
  constexpr std::int64_t growth_penalty = std::int64_t{1} << 40;
  const Nesting nesting{function};
  std::vector<Pool> pools;
  for (const auto& [variable, first, last] : lifetimes) {
    auto& placement = std::get<Placement>(function[variable].attribute);
    const DataType element = function.type(variable).element;
    const std::int64_t bytes =
        function[variable].layout->storage_size() * bytes_of(function, element) * placement.buffers;
    const auto misfit = [&, start = first](const Pool& pool) {
      const bool is_free =
          pool.element == element && pool.busy_until < start && placement.buffers == 1;
      if (!is_free) return std::numeric_limits<std::int64_t>::max();
      return pool.bytes >= bytes ? pool.bytes - bytes : growth_penalty + bytes - pool.bytes;
    };
    auto pool = std::ranges::min_element(pools, {}, misfit);
    if (pool == pools.end() || misfit(*pool) == std::numeric_limits<std::int64_t>::max()) {
      pool = pools.insert(pools.end(), {element, 0, no_id});
    }
    // Buffers that are taken in turn need no barrier, and so cannot be shared; but a queue that
    // is never used again is done with.
    const bool is_done =
        placement.queue != Queue::none && nesting.loop_between(no_id, variable) == no_id;
    *pool = {element, std::max(pool->bytes, bytes),
             placement.buffers == 1 || is_done ? last : forever};
    placement.pool = static_cast<int>(pool - pools.begin());
  }
  return pools;
}

/// What is left beside the user's local tiles and the room that reductions need.
std::int64_t available_bytes(const Function& function, const Target& target) {
  std::int64_t bytes = target.local_memory_bytes;
  std::map<DataType, std::int64_t> exchanges;
  function.walk([&](Id id) {
    const Op& op = function[id];
    const std::int64_t element_bytes = bytes_of(function, op.type.element);
    if (op.code == Opcode::array) bytes -= element_count(op.type.shape) * element_bytes;
    if (op.code == Opcode::shuffle || (op.has<Reduction>() && op.type.scope != Scope::item)) {
      exchanges[op.type.element] = exchanged_at_once * items_per_group(function) * element_bytes;
    }
  });
  for (const auto& [element, exchange_bytes] : exchanges) bytes -= exchange_bytes;
  return bytes;
}

}  // namespace

Function pool_local_memory(const Function& function, const Target& target) {
  Function pooled = function;
  const std::vector<Lifetime> lifetimes = find_lifetimes(function);
  const std::int64_t available = available_bytes(function, target);
  const auto placement_of = [&](const Lifetime& lifetime) -> Placement& {
    return std::get<Placement>(pooled[lifetime.variable].attribute);
  };

  std::vector<std::int64_t> ends;
  for (const Pool& pool : fill_pools(pooled, lifetimes)) {
    ends.push_back((ends.empty() ? 0 : ends.back()) + pool.bytes);
  }
  if (ends.empty() || ends.back() <= available) return pooled;

  if (items_per_group(function) == 1) {
    // To a lone work-item, its own memory is as good.
    for (const Lifetime& lifetime : lifetimes) {
      if (ends[placement_of(lifetime).pool] > available) placement_of(lifetime).space = Space::item;
    }
  } else {
    for (const Lifetime& lifetime : lifetimes) {
      if (!placement_of(lifetime).needs_buffers) placement_of(lifetime).buffers = 1;
    }
    fill_pools(pooled, lifetimes);
  }
  return pooled;
}

}  // namespace tw::passes
