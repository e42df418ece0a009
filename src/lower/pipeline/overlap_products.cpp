// An asynchronous product that stays in flight ends when the next one has started. So a product
// may stay in flight if nothing needs its accumulator or its registers before one is waited for.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/nesting.hpp"
#include "analysis/products.hpp"
#include "lower/notes.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

/// Decides for the products of one pipelined region.
class OverlapPlanner {
 public:
  struct Step {
    Id write;
    Id product;
    Id accumulator;
    std::string_view obstacle{};  ///< Why it must be waited for at once.

    [[nodiscard]] bool stays_in_flight() const { return obstacle.empty(); }
  };

  OverlapPlanner(const Function& function, const Nesting& nesting, const std::vector<int>& uses,
                 Id wait)
      : function_{function}, nesting_{nesting}, uses_{uses}, site_{nesting.region_of(wait)} {
    for (const Id id : site_) {
      const Op& op = function[id];
      if (op.code == Opcode::write && is_asynchronous(function[op.operands[1]]))
        steps.push_back({id, op.operands[1], op.operands[0]});
    }
    for (const Step& step : steps) {
      const Id addend = function[step.product].operands[2];
      if (function[addend].code != Opcode::read) continue;
      accumulations_.insert(step.write);
      if (uses[addend] == 1) accumulations_.insert(addend);
    }
    if (steps.empty()) return;
    bool has_early_break = false;
    for (Id id = site_.front(); id < steps.back().write; ++id)
      has_early_break |=
          function[id].code == Opcode::break_loop && nesting.enclosing_loop(id) < site_.front();
    if (count_products(site_.front(), last_of_site()) != std::ssize(steps) || has_early_break) {
      for (Step& step : steps)
        step.obstacle = "its loop has a nested product, or a break before its last";
      return;
    }

    // The pipeline is filled again, and so must have drained, at each entry to its outermost loop.
    for (Id outer = nesting.enclosing_loop(wait);
         outer > function[wait].operands[0] && leaves_products_alone(outer);
         outer = nesting.enclosing_loop(outer))
      loop = outer;
    if (loop == no_id)
      steps.back().obstacle = "the rest of its loop has a product, or uses its accumulator";
    // One that must be waited for at once may let the others stay.
    for (const std::size_t reach : {std::size_t{1}, steps.size()}) {
      for (std::size_t i = 0; i < steps.size(); ++i) {
        if (steps[i].stays_in_flight()) steps[i].obstacle = find_obstacle(i, reach);
      }
    }
  }

  std::vector<Step> steps;
  Id loop = no_id;  ///< The last product may stay in flight until this loop ends.

 private:
  [[nodiscard]] Id last_of_site() const { return nesting_.last(site_.back()); }

  [[nodiscard]] std::ptrdiff_t count_products(Id first, Id last) const {
    return std::ranges::count_if(std::span{function_.ops}.subspan(first, last + 1 - first),
                                 is_asynchronous);
  }

  /// Whether an operation in [first, last] uses `variable` other than to add a product to it.
  [[nodiscard]] bool touches(Id variable, Id first, Id last) const {
    for (Id id = first; id <= last; ++id) {
      const Op& op = function_[id];
      if (id == variable) return true;
      if (op.operands.empty() || op.operands[0] != variable) continue;
      const bool is_dead = op.code == Opcode::read && uses_[id] == 0;
      if (!is_dead && !accumulations_.contains(id)) return true;
    }
    return false;
  }

  [[nodiscard]] bool leaves_products_alone(Id outer) const {
    const Id last = nesting_.last(outer);
    const auto touches_outside = [&](Id variable) {
      return touches(variable, outer, site_.front() - 1) ||
             touches(variable, last_of_site() + 1, last);
    };
    return count_products(outer, last) == std::ssize(steps) &&
           std::ranges::none_of(steps, [&](Step step) {
             const Op& product = function_[step.product];
             return touches_outside(step.accumulator) ||
                    touches_outside(operand_variable(function_, product, 0)) ||
                    touches_outside(operand_variable(function_, product, 1));
           });
  }

  /// Whether `variable` is touched after product `from`, up to and including the next one.
  [[nodiscard]] bool touches_after(Id variable, std::size_t from) const {
    const Id first = steps[from].write + 1;
    if (from + 1 < steps.size()) return touches(variable, first, steps[from + 1].write);
    return variable >= site_.front() || touches(variable, first, last_of_site()) ||
           touches(variable, site_.front(), steps[0].write);
  }

  /// Looks at most `reach` products ahead.
  [[nodiscard]] std::string_view find_obstacle(std::size_t i, std::size_t reach) const {
    const Op& product = function_[steps[i].product];
    for (const int position : {0, 1}) {
      if (product.get<Product>().inner_axes.at(position) >= 0) continue;
      // Registers have no second buffer, so another product must end this one before they change.
      const bool is_rewritten_first =
          i + 1 == steps.size() && operand_variable(function_, product, position) < steps[0].write;
      if (is_rewritten_first) return "the next iteration overwrites its operand in registers";
    }
    for (std::size_t ahead = 0; ahead < reach; ++ahead) {
      const std::size_t from = (i + ahead) % steps.size();
      if (ahead > 0 && !steps[from].stays_in_flight()) return {};
      if (touches_after(steps[i].accumulator, from))
        return "its result is used before another product has ended";
    }
    return {};
  }

  const Function& function_;
  const Nesting& nesting_;
  const std::vector<int>& uses_;
  const Region& site_;
  std::set<Id> accumulations_;  ///< The reads and writes by which products add to accumulators.
};

class Overlapper : public Rewriter {
 public:
  explicit Overlapper(const Function& from) : Rewriter{from} {
    const Nesting nesting{from};
    const std::vector<int> uses = count_uses(from);
    std::set<const Region*> seen;
    from.walk([&](Id id) {
      if (from[id].code == Opcode::wait_copy && seen.insert(&nesting.region_of(id)).second)
        adopt(OverlapPlanner{from, nesting, uses, id});
    });
  }

 private:
  void adopt(const OverlapPlanner& plan) {
    // Twice, since the first product ends those that the last iteration has left in flight.
    std::set<Id> in_flight;
    for (int iteration = 0; iteration < 2; ++iteration) {
      for (const auto& [write, product, accumulator, obstacle] : plan.steps) {
        if (obstacle.empty()) {
          staying_.insert(product);
          in_flight.insert(accumulator);
        } else {
          add_note(function().notes,
                   {source[product].location,
                    "the product is waited for at once: " + std::string{obstacle}});
          waits_after_[write] = std::exchange(in_flight, {});
        }
      }
    }
    if (in_flight.empty()) return;
    waits_after_[plan.loop] = std::move(in_flight);
    // The last product still reads its operands while the next iteration computes them again.
    for (const int position : {0, 1}) {
      const Op& product = source[plan.steps.back().product];
      const Id variable = operand_variable(source, product, position);
      if (variable > plan.loop && product.get<Product>().inner_axes.at(position) >= 0)
        double_buffered_.insert(variable);
    }
  }

  Id rewrite(Id id, Op op) override {
    if (staying_.contains(id)) std::get<Product>(op.attribute).stays_in_flight = true;
    if (double_buffered_.contains(id)) std::get<Placement>(op.attribute).buffers = 2;
    // A driver may otherwise set the accumulators anew on the path that skips the loop. It then
    // finds them set while in flight, and waits for every product.
    if (op.is_loop()) wait_for(id);
    const Id copy = keep(id, std::move(op));
    wait_for(id);
    return copy;
  }

  void wait_for(Id id) {
    const auto waits = waits_after_.find(id);
    if (waits == waits_after_.end()) return;
    for (const Id accumulator : waits->second) add(Opcode::wait_products, {mapped(accumulator)});
  }

  std::set<Id> staying_;
  std::set<Id> double_buffered_;
  std::map<Id, std::set<Id>> waits_after_;  ///< Accumulators, by a product's write or by a loop.
};

}  // namespace

Function overlap_products(Function function, const Target& /*target*/) {
  return has_queue(function) ? Overlapper{function}.run() : std::move(function);
}

}  // namespace tw::passes
