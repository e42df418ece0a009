// Work that stands just before a pipeline's first copies, and that they do not need, moves behind
// them. Loading an operand that the loop keeps, such as attention's queries, then overlaps them.
#include <algorithm>
#include <ranges>
#include <set>
#include <span>

#include "analysis/product_results.hpp"
#include "analysis/products.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

class EarlyStarter : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  /// What the operations that stay in their places use.
  struct Uses {
    std::set<Id> operands;
    std::set<Id> written;
  };

  void rewrite_region(const Region& region) override {
    Region ordered;
    std::ptrdiff_t first_movable = 0;
    for (const Id id : region) {
      ordered.push_back(id);
      if (fills_pipeline(source[id])) sink(std::span{ordered}.subspan(first_movable));
      if (!can_be_passed(id)) first_movable = std::ssize(ordered);
    }
    Rewriter::rewrite_region(ordered);
  }

  [[nodiscard]] bool fills_pipeline(const Op& op) const {
    const auto is_distance = [&](Id id) { return source[id].code == Opcode::prefetch_distance; };
    return op.code == Opcode::on_subgroups && std::ranges::any_of(op.regions[0], is_distance);
  }

  /// Whether it affects only variables, by plain writes, and always goes on to the next operation.
  [[nodiscard]] bool can_be_passed(Id id) const {
    const Op& op = source[id];
    if (op.code == Opcode::write) return source[op.operands[1]].code != Opcode::matmul;
    return op.effect() != Effect::writes && op.effect() != Effect::other;
  }

  /// Moves what the last of `ops` does not depend on behind it, and keeps the order otherwise.
  void sink(std::span<Id> ops) {
    Uses kept;
    std::set<Id> staying;
    for (const Id id : std::views::reverse(ops)) {
      if (id != ops.back() && can_move(id, kept)) continue;
      staying.insert(id);
      source.walk({id}, [&](Id inner) {
        kept.operands.insert(source[inner].operands.begin(), source[inner].operands.end());
        for (const Id object : written_by(source, source[inner])) kept.written.insert(object);
      });
    }
    std::ranges::stable_partition(ops, [&](Id id) { return staying.contains(id); });
  }

  [[nodiscard]] bool can_move(Id id, const Uses& kept) const {
    const Op& op = source[id];
    // A product's result is large, and must not stay in registers for longer.
    const auto is_result = [&](Id operand) { return is_product_result_[operand]; };
    if (kept.operands.contains(id) || std::ranges::any_of(op.operands, is_result)) return false;
    if (op.effect() == Effect::reads) return !kept.written.contains(op.operands[0]);
    return op.code != Opcode::write || !kept.operands.contains(op.operands[0]);
  }

  std::vector<bool> is_product_result_ = find_product_results(source);
};

}  // namespace

Function start_copies_early(Function function, const Target& /*target*/) {
  return has_queue(function) ? EarlyStarter{function}.run() : std::move(function);
}

}  // namespace tw::passes
