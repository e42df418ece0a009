#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "lower/passes.hpp"
#include "lower/pipeline/backward_slice.hpp"
#include "lower/pipeline/operand_loads.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

constexpr std::int64_t most_elements_per_item = 32;

/// Rewrites `for k { stage(load(k)); matmul }` as
/// `next = load(start); for k { stage(next); next = load(k + step); matmul }`,
/// so that memory's latency passes while the product is computed.
class Prefetcher : public Rewriter {
 public:
  explicit Prefetcher(const Function& from) : Rewriter{from} {
    from.walk([&](Id id) {
      if (from[id].code == Opcode::for_range && runs_to_its_end(id)) plan(id);
    });
  }

 private:
  struct Prefetch {
    Id loop;
    BackwardSlice operands;
    Id buffer = no_id;
  };

  /// Otherwise a fetch may be skipped, or be for an iteration that never comes.
  [[nodiscard]] bool runs_to_its_end(Id loop) const {
    for (Id id = loop; id <= nesting_.last(loop); ++id) {
      const Opcode code = source[id].code;
      if (code == Opcode::continue_loop || code == Opcode::break_loop ||
          code == Opcode::return_kernel) {
        return false;
      }
    }
    return true;
  }

  void plan(Id loop) {
    std::map<Id, Id> staged_values;
    for (const Id id : source[loop].regions[0]) {
      const Op& op = source[id];
      if (op.code == Opcode::write) staged_values[op.operands[0]] = op.operands[1];
      if (op.code != Opcode::matmul || op.type.scope != Scope::group) continue;
      for (const int position : {0, 1}) {
        const Id staged = source[op.operands[position]].operands[0];
        if (!staged_values.contains(staged) || op.get<Product>().inner_axes.at(position) < 0)
          continue;
        double_buffered_.insert(staged);
        const Id load = load_under(staged_values[staged], loop);
        if (load == no_id || prefetches_.contains(load)) continue;
        if (auto slice =
                BackwardSlice::find(source, nesting_, writes_, loop, source[load].operands)) {
          prefetches_.emplace(load, Prefetch{loop, std::move(*slice)});
          loads_before_[loop].push_back(load);
          loads_before_[id].push_back(load);
        }
      }
    }
  }

  /// The load that `value` is computed from, if it may run an iteration early.
  [[nodiscard]] Id load_under(Id value, Id loop) const {
    const std::vector<OperandLoad> loads = find_operand_loads(source, value);
    if (loads.empty()) return no_id;
    value = loads.front().load;
    const Op& load = source[value];
    if (load.type.scope != Scope::group) return no_id;
    const Id memory = load.operands[operand::memory];
    const bool fits =
        element_count(load.type.shape) <= most_elements_per_item * items_per_group(source);
    return fits && nesting_.parent(value) == loop && source[memory].code == Opcode::argument &&
                   !may_see_new_stores(memory, loop)
               ? value
               : no_id;
  }

  /// The loop's own, or earlier ones that a barrier in it publishes.
  [[nodiscard]] bool may_see_new_stores(Id memory, Id loop) const {
    return writes_.any(memory, loop, nesting_.last(loop)) && !writes_.is_read_only(memory);
  }

  Id rewrite(Id id, Op op) override {
    if (const auto prefetch = prefetches_.find(id); prefetch != prefetches_.end()) {
      return read(prefetch->second.buffer);
    }
    if (double_buffered_.contains(id)) std::get<Placement>(op.attribute).buffers = 2;
    if (const auto loads = loads_before_.find(id); loads != loads_before_.end()) {
      if (op.code == Opcode::for_range) {
        fetch_first(loads->second, op.operands[0]);
      } else {
        const Id counter = mapped(nesting_.parent(id));
        fetch(loads->second, add(Opcode::add, {counter, (*this)[counter].operands[2]}));
      }
    }
    return keep(id, std::move(op));
  }

  void fetch_first(const std::vector<Id>& loads, Id start) {
    for (const Id load : loads) {
      const std::string& tensor = source[source[load].operands[operand::memory]].name;
      prefetches_.at(load).buffer = variable(source.type(load), "next_" + tensor);
    }
    fetch(loads, start);
  }

  void fetch(const std::vector<Id>& loads, Id counter) {
    const Op& loop = source[prefetches_.at(loads.front()).loop];
    if_then(is_before_end(*this, loop, counter, mapped(loop.operands[1])), [&] {
      for (const Id load : loads) {
        const Prefetch& prefetch = prefetches_.at(load);
        Op early = source[load];
        early.operands = prefetch.operands.replay(*this, {{prefetch.loop, counter}});
        write(prefetch.buffer, add(std::move(early)));
      }
    });
  }

  Nesting nesting_{source};
  Writes writes_{source};
  std::map<Id, Prefetch> prefetches_;
  /// By loop, for its first iteration, and by matmul, for the next one.
  std::map<Id, std::vector<Id>> loads_before_;
  std::set<Id> double_buffered_;
};

}  // namespace

Function prefetch_operands(Function function, const Target& /*target*/) {
  return items_per_group(function) > 1 ? Prefetcher{function}.run() : std::move(function);
}

}  // namespace tw::passes
