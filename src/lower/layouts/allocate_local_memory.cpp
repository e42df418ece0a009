#include <algorithm>
#include <map>
#include <set>

#include "analysis/nesting.hpp"
#include "analysis/products.hpp"
#include "analysis/statement.hpp"
#include "lower/layouts/local_memory.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "support/limits.hpp"
#include "target/copy_engine.hpp"

namespace tw::passes {
namespace {

/// No vector has more elements.
constexpr std::int64_t variable_alignment = 16;
/// For addresses and counters.
constexpr std::int64_t least_spare_registers = 30;

/// A range of operations.
struct Lifetime {
  Id first;
  Id last;

  [[nodiscard]] bool meets(Lifetime other) const {
    return first <= other.last && other.first <= last;
  }
};

/// A local variable, the operations between which it is live, and the bytes that it has.
struct Block {
  Id variable;
  Lifetime life;
  /// With a second buffer, it keeps a value into the next iteration, wherever it is declared.
  Lifetime rotating_life;
  /// Blocks can share bytes only within one arena.
  int arena = 0;
  std::int64_t alignment = 1;
  std::int64_t start = 0;
  std::int64_t end = 0;
};

/// What a driver adds to each group's local memory. Two exact halves do not fit an H200's unit.
constexpr std::int64_t drivers_bytes_for_group = 2048;

std::int64_t aligned_up(std::int64_t bytes, std::int64_t alignment) {
  return ceil_div(bytes, alignment) * alignment;
}

/// Starts with one buffer for each variable, and then spends the spare bytes on pipeline stages and
/// double buffers.
class LocalAllocator {
 public:
  LocalAllocator(Function function, const Target& target)
      : function_{std::move(function)},
        features_{target::features_of(target)},
        budget_{available_bytes(function_, target)} {
    survey_products();
    find_blocks();
  }

  Function run() && {
    if (blocks_.empty()) return std::move(function_);
    Choice choice;
    for (const int pipeline : pipelines_) choice.distances[pipeline] = 0;
    lengthen_pipelines(choice);
    const bool copies_ahead =
        std::ranges::all_of(choice.distances, [](auto each) { return each.second; });
    if (copies_ahead) try_to(choice, [](Choice& next) { next.overlaps_products = true; });
    try_to(choice, [](Choice& next) { next.doubles_operands = true; });
    // A second group hides the first one's start and end, which is worth more than more stages.
    const std::int64_t half = budget_ / 2 - drivers_bytes_for_group;
    if (leaves_registers_for_two_groups() && place(choice) <= half) {
      budget_ = half;
      function_.most_groups *= 2;
    }
    while (lengthen_pipelines(choice)) continue;

    if (place(choice) > budget_ && items_per_group(function_) == 1) spill();
    if (!choice.overlaps_products) wait_for_every_product();
    return std::move(function_);
  }

 private:
  struct Choice {
    std::map<int, int> distances;    ///< By pipeline.
    bool overlaps_products = false;  ///< What a product in flight reads has one more buffer.
    bool doubles_operands = false;   ///< So has every other variable that wishes for it.
  };

  [[nodiscard]] Placement& placement_of(Id variable) {
    return std::get<Placement>(function_[variable].attribute);
  }

  void survey_products() {
    std::map<const Region*, Id> last_products;
    function_.walk([&](Id id) {
      const Op& op = function_[id];
      if (op.code == Opcode::variable && op.get<Placement>().buffers > 1 &&
          !op.get<Placement>().drain)
        wishes_.insert(id);
      if (op.code == Opcode::variable && op.get<Placement>().queue)
        pipelines_.insert(op.get<Placement>().queue->pipeline);
      if (op.code != Opcode::write || function_[op.operands[1]].code != Opcode::matmul) return;
      sites_.insert(&nesting_.region_of(id));
      if (is_asynchronous(function_[op.operands[1]]))
        last_products[&nesting_.region_of(id)] = op.operands[1];
    });
    // Only a region's last product runs on into the next iteration.
    for (const auto& [region, product] : last_products) {
      if (!function_[product].get<Product>().stays_in_flight) continue;
      for (const int position : {0, 1})
        held_.insert(operand_variable(function_, function_[product], position));
    }
  }

  void find_blocks() {
    std::map<Id, Block> by_variable;
    const auto touch = [&](Id variable, Id at, Id until) {
      if (variable == no_id || function_[variable].code != Opcode::variable) return;
      if (placement_of(variable).space != Space::local) return;
      Block& block =
          by_variable.try_emplace(variable, Block{variable, {at, at}, {at, at}}).first->second;
      const auto extend = [&](Lifetime& life, Id loop) {
        life.first = std::min(life.first, loop == no_id ? at : loop);
        life.last = std::max({life.last, until, loop == no_id ? at : nesting_.last(loop)});
      };
      extend(block.life, nesting_.loop_between(variable, at));
      extend(block.rotating_life, nesting_.loop_between(no_id, at));
    };
    for (const Statement& statement : find_statements(function_)) {
      const Op& work = function_[statement.work];
      const bool lingers = work.code == Opcode::matmul && work.get<Product>().stays_in_flight;
      const Id root = statement.root;
      const Id until = lingers ? nesting_.last(nesting_.region_of(root).back()) : root;
      touch(statement.destination, root, root);
      for (const Leaf& leaf : statement.leaves) touch(function_[leaf.id].operands[0], root, until);
    }
    function_.walk([&](Id id) {
      const Op& op = function_[id];
      if (op.code == Opcode::read || op.code == Opcode::copy) touch(op.operands[0], id, id);
    });

    for (auto [variable, block] : by_variable) {
      const Op& op = function_[variable];
      block.arena = features_.overlays_local_arrays ? 0 : static_cast<int>(op.type.element);
      block.alignment = std::max(op.layout->swizzle().span(), variable_alignment) *
                        bytes_of(function_, op.type.element);
      blocks_.push_back(block);
    }
  }

  bool try_to(Choice& choice, const auto& change) {
    Choice next = choice;
    change(next);
    if (place(next) > budget_) return false;
    choice = std::move(next);
    return true;
  }

  /// Gives each pipeline one more stage, where there is room. Says whether any got one.
  bool lengthen_pipelines(Choice& choice) {
    const int max_distance =
        limits::pipeline_stages - (choice.overlaps_products && !held_.empty() ? 2 : 1);
    bool has_grown = false;
    for (const int pipeline : pipelines_) {
      if (choice.distances[pipeline] == max_distance) continue;
      has_grown |= try_to(choice, [&](Choice& next) { ++next.distances[pipeline]; });
    }
    return has_grown;
  }

  [[nodiscard]] bool leaves_registers_for_two_groups() const {
    std::set<Id> held;  // What the regions with products write.
    for (const Region* site : sites_) {
      function_.walk(*site, [&](Id id) {
        if (function_[id].code == Opcode::write) held.insert(function_[id].operands[0]);
      });
    }
    std::int64_t registers = least_spare_registers;
    for (const Id variable : held) {
      if (function_[variable].get<Placement>().space == Space::item)
        registers += bytes_of_variable(function_, variable) / 4;
    }
    const std::int64_t items =
        aligned_up(2 * (items_per_group(function_) + function_.producer_items), 128);
    return registers * items <= features_.registers_per_unit;
  }

  /// Gives every variable its buffers and its place, and returns the bytes that they take.
  std::int64_t place(const Choice& choice) {
    std::int64_t bytes = 0;
    for (const Block& block : blocks_) {
      Placement& placement = placement_of(block.variable);
      const bool is_held = held_.contains(block.variable);
      if (placement.queue) {
        placement.queue->distance = choice.distances.at(placement.queue->pipeline);
        placement.buffers =
            placement.queue->distance + (is_held && choice.overlaps_products ? 2 : 1);
        bytes += placement.buffers * placement.queue->engine->state_bytes;
      } else if (wishes_.contains(block.variable)) {
        const bool is_doubled = is_held ? choice.overlaps_products : choice.doubles_operands;
        placement.buffers = is_doubled ? 2 : 1;
      }
    }
    fit_blocks();
    return bytes + form_pools();
  }

  [[nodiscard]] Lifetime life_of(const Block& block) const {
    const auto& placement = function_[block.variable].get<Placement>();
    return placement.rotates() ? block.rotating_life : block.life;
  }

  /// The largest first, each goes to the lowest bytes that are free throughout its life.
  void fit_blocks() {
    std::ranges::sort(blocks_, {}, [&](const Block& block) {
      return std::pair{-bytes_of_variable(function_, block.variable), block.variable};
    });
    for (auto block = blocks_.begin(); block != blocks_.end(); ++block) {
      std::vector<std::pair<std::int64_t, std::int64_t>> taken;
      for (const Block& other : std::span{blocks_.begin(), block}) {
        if (other.arena == block->arena && life_of(other).meets(life_of(*block)))
          taken.emplace_back(other.start, other.end);
      }
      std::ranges::sort(taken);
      const std::int64_t bytes = bytes_of_variable(function_, block->variable);
      block->start = 0;
      for (const auto& [start, end] : taken) {
        if (block->start + bytes <= start) break;
        block->start = std::max(block->start, aligned_up(end, block->alignment));
      }
      block->end = block->start + bytes;
    }
  }

  /// Blocks that share bytes become one pool. The others keep arrays of their own, which a driver
  /// can tell apart. Returns the bytes of all pools.
  std::int64_t form_pools() {
    std::ranges::sort(blocks_, {}, [](const Block& block) {
      return std::tuple{block.arena, block.start, block.variable};
    });
    pool_ends_.clear();
    std::int64_t total = 0;
    for (auto first = blocks_.begin(), last = first; first != blocks_.end(); first = last) {
      std::int64_t end = first->end;
      std::int64_t alignment = first->alignment;
      for (++last; last != blocks_.end() && last->arena == first->arena && last->start < end;
           ++last) {
        end = std::max(end, last->end);
        alignment = std::max(alignment, last->alignment);
      }
      const std::int64_t start = first->start / alignment * alignment;
      for (const Block& block : std::span{first, last}) {
        placement_of(block.variable).pool = static_cast<int>(pool_ends_.size());
        placement_of(block.variable).offset = block.start - start;
      }
      total += last - first > 1 ? aligned_up(end - start, alignment) : end - start;
      pool_ends_.push_back(total);
    }
    return total;
  }

  /// A group of one work-item moves what does not fit to private memory.
  void spill() {
    for (const Block& block : blocks_) {
      Placement& placement = placement_of(block.variable);
      if (pool_ends_[placement.pool] > budget_) placement.space = Space::item;
    }
  }

  void wait_for_every_product() {
    for (Op& op : function_.ops) {
      if (auto* product = std::get_if<Product>(&op.attribute)) product->stays_in_flight = false;
    }
  }

  Function function_;
  target::Features features_;
  std::int64_t budget_;
  Nesting nesting_{function_};
  std::vector<Block> blocks_;
  std::set<int> pipelines_;
  std::set<const Region*> sites_;  ///< Those with products.
  std::set<Id> wishes_;            ///< Variables that would gain from more than one buffer.
  std::set<Id> held_;  ///< Operands that a product in flight still reads in the next iteration.
  std::vector<std::int64_t> pool_ends_;  ///< By pool: its bytes and those of the pools before it.
};

}  // namespace

Function allocate_local_memory(Function function, const Target& target) {
  return LocalAllocator{std::move(function), target}.run();
}

bool starves_producer(const Function& function, const Target& target) {
  std::map<int, std::int64_t> pools;
  bool copies_ahead = true;
  for (const Op& op : function.ops) {
    if (op.code != Opcode::variable || op.get<Placement>().pool < 0) continue;
    const auto& placement = op.get<Placement>();
    pools[placement.pool] = extent_of_pool(function, placement.pool).bytes;
    copies_ahead &= !placement.queue || placement.queue->distance > 0;
  }
  std::int64_t bytes = 0;
  for (const auto& [pool, size] : pools) bytes += size;
  return !copies_ahead || bytes > available_bytes(function, target);
}

}  // namespace tw::passes
