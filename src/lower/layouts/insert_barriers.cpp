#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "analysis/slices.hpp"
#include "analysis/statement.hpp"
#include "analysis/writes.hpp"
#include "lower/layouts/local_memory.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

/// Memory that the work-items of a group have in common.
struct Shared {
  enum class Kind : std::uint8_t { variable, local_tile, tensor };
  Kind kind;
  int number;
  Id part = no_id;  ///< The write, if it is of a slice.
  friend auto operator<=>(const Shared&, const Shared&) = default;
};

struct Accesses {
  std::set<Shared> reads;
  std::set<Shared> writes;

  void include(const Accesses& other) {
    reads.insert(other.reads.begin(), other.reads.end());
    writes.insert(other.writes.begin(), other.writes.end());
  }
  void pass_barrier(Barrier barrier) {
    const auto is_ordered = [&](Shared memory) {
      return barrier.global || memory.kind != Shared::Kind::tensor;
    };
    std::erase_if(reads, is_ordered);
    std::erase_if(writes, is_ordered);
  }
};

/// Puts a barrier before each group statement that conflicts with an access since the last one.
class BarrierInserter : public Rewriter {
 public:
  explicit BarrierInserter(const Function& from) : Rewriter{from} {
    // By their accumulator: what products read until a wait, past any barrier before that.
    std::map<Id, Accesses> in_flight;
    for (const Statement& statement : find_statements(from)) {
      if (!statement.is_group) continue;
      Accesses& accesses = accesses_[statement.root];
      for (const Leaf& leaf : statement.leaves) note(from[leaf.id].operands[0], accesses.reads);
      for (const Id id : {statement.root, statement.work}) {
        // A pipeline has barriers of its own for what it copies.
        if (from[id].effect() == Effect::writes && from[id].code != Opcode::copy)
          note(from[id].operands[0], accesses.writes, from[id].has<Slice>() ? id : no_id);
      }
      if (const Op& work = from[statement.work];
          work.code == Opcode::matmul && work.get<Product>().stays_in_flight) {
        in_flight[statement.destination].include({accesses.reads, {}});
      }
    }
    from.walk([&](Id id) {
      const Op& op = from[id];
      if (op.code == Opcode::read && op.type.is_scalar()) note(op.operands[0], accesses_[id].reads);
      if (op.code == Opcode::wait_products) accesses_[id] = in_flight[op.operands[0]];
    });
    // The first round learns what each loop leaves pending for its own next iteration.
    for (int round = 0; round < 2; ++round) {
      Accesses pending;
      scan(from.body, no_id, pending);
    }
  }

 private:
  void note(Id object, std::set<Shared>& into, Id part = no_id) {
    const Op& op = source[object];
    if (op.code == Opcode::argument) {
      into.insert({Shared::Kind::tensor, alias_class(source, object)});
    } else if (op.code == Opcode::array) {
      into.insert({Shared::Kind::local_tile, object});
    } else if (const auto& placement = op.get<Placement>(); placement.space == Space::local) {
      into.insert({Shared::Kind::variable, object, part});
    }
  }

  void scan(const Region& region, Id loop, Accesses& pending) {
    for (const Id id : region) {
      const Op& op = source[id];
      if (op.is_loop()) {
        if (const std::optional<Accesses> reads = find_only_reads(op)) order(id, *reads, pending);
        pending.include(left_by_[id]);
        Accesses inside = pending;
        scan(op.regions[0], id, inside);
        left_by_[id].include(inside);
        pending.include(left_by_[id]);
      } else if (op.code == Opcode::if_else) {
        Accesses otherwise = pending;
        scan(op.regions[0], loop, pending);
        scan(op.regions[1], loop, otherwise);
        pending.include(otherwise);
      } else if (op.code == Opcode::break_loop || op.code == Opcode::continue_loop) {
        left_by_[loop].include(pending);
      } else if (op.code == Opcode::on_subgroups) {
        scan(op.regions[0], loop, pending);
      } else if (op.code == Opcode::barrier) {
        pending.pass_barrier(op.get<Barrier>());
      } else if (const auto accesses = accesses_.find(id); accesses != accesses_.end()) {
        order(id, accesses->second, pending);
      }
    }
  }

  /// Those of a loop that writes nothing and has no barrier. One barrier before it serves them all.
  [[nodiscard]] std::optional<Accesses> find_only_reads(const Op& loop) const {
    Accesses all;
    bool has_barrier = false;
    source.walk(loop.regions[0], [&](Id id) {
      has_barrier |= source[id].code == Opcode::barrier;
      if (const auto own = accesses_.find(id); own != accesses_.end()) all.include(own->second);
    });
    return all.writes.empty() && !has_barrier ? std::optional{all} : std::nullopt;
  }

  [[nodiscard]] bool overlap(Shared a, Shared b) const {
    if (a.kind != Shared::Kind::variable || b.kind != a.kind) return a == b;
    if (a.number == b.number && std::min(a.part, b.part) != no_id)
      return !write_apart(source, source[a.part], source[b.part]);
    // Each subgroup has its own part of a drain.
    if (a == b && source[a.number].get<Placement>().drain) return false;
    return share_bytes(source, a.number, b.number);
  }

  [[nodiscard]] bool is_double_buffered(Shared memory) const {
    if (memory.kind != Shared::Kind::variable) return false;
    return source[memory.number].get<Placement>().rotates();
  }

  void order(Id id, const Accesses& next, Accesses& pending) {
    const auto require_barrier = [&](Shared memory) {
      Barrier& barrier = barriers_.try_emplace(id, Barrier{false}).first->second;
      barrier.global |= memory.kind == Shared::Kind::tensor;
    };
    const auto meets = [&](const std::set<Shared>& earlier, Shared memory) {
      return std::ranges::any_of(earlier, [&](Shared other) { return overlap(other, memory); });
    };
    for (const Shared memory : next.reads) {
      if (meets(pending.writes, memory)) require_barrier(memory);
    }
    for (const Shared memory : next.writes) {
      std::set<Shared> reads = pending.reads;
      if (is_double_buffered(memory)) reads.erase(memory);
      if (meets(reads, memory) || meets(pending.writes, memory)) require_barrier(memory);
    }
    if (const auto barrier = barriers_.find(id); barrier != barriers_.end()) {
      pending.pass_barrier(barrier->second);
    }
    pending.include(next);
  }

  Id rewrite(Id id, Op op) override {
    if (const auto barrier = barriers_.find(id); barrier != barriers_.end()) {
      add(Opcode::barrier, {}, barrier->second);
    }
    return keep(id, std::move(op));
  }

  std::map<Id, Accesses> accesses_;
  std::map<Id, Accesses> left_by_;
  std::map<Id, Barrier> barriers_;
};

}  // namespace

Function insert_barriers(Function function, const Target& /*target*/) {
  return items_per_group(function) > 1 ? BarrierInserter{function}.run() : std::move(function);
}

}  // namespace tw::passes
