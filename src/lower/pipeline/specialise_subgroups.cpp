// Warp specialisation and persistence. The kernel's body goes into a loop over tiles, and its one
// pipeline spans that loop, so the next tile's copies run during this one's epilogue.
#include <algorithm>
#include <set>
#include <span>

#include "analysis/products.hpp"
#include "lower/notes.hpp"
#include "lower/passes.hpp"
#include "lower/pipeline/plan.hpp"
#include "lower/tiles/tile_grid.hpp"

namespace tw::passes {
namespace {

/// Beside its tiles, a work-item needs so many registers for addresses and counters.
constexpr std::int64_t scalar_registers = 36;
/// And so many to convert an operand, or for an epilogue that does more than convert.
constexpr std::int64_t registers_to_compute = 32;

/// Whether the kernel could tell that its groups have more work-items, or that there are fewer.
bool sees_its_launch(const Function& function) {
  constexpr std::array witnesses{Opcode::global_id, Opcode::local_size, Opcode::group_count,
                                 Opcode::raw};
  return function.assumptions->source->group_size ||
         std::ranges::any_of(witnesses, [&](Opcode code) { return function.contains(code); });
}

/// Such a store is regrouped in local memory, in the bytes of a pipeline that has ended.
bool has_large_unaligned_store(const Function& function, const Target& target) {
  return std::ranges::any_of(function.ops, [&](const Op& op) {
    if (op.code != Opcode::store) return false;
    const Id memory = op.operands[operand::memory];
    const std::int64_t bytes = bytes_of(function, function.type(memory).element);
    return !facts_of(function, memory).aligned && bytes < 4 &&
           8 * bytes * element_count(op.get<Access>().shape) > target.local_memory_bytes;
  });
}

/// Whether every tile takes as many products. Otherwise the device shares tiles out better, since
/// it gives the next one to whichever unit is free.
bool has_even_work(const Function& function) {
  const Nesting nesting{function};
  std::vector<bool> differs(function.ops.size());
  bool is_even = true;
  function.walk([&](Id id) {
    const Op& op = function[id];
    differs[id] = op.code == Opcode::group_id || op.code == Opcode::read ||
                  std::ranges::any_of(op.operands, [&](Id operand) { return differs[operand]; });
    if (op.code != Opcode::matmul) return;
    for (Id outer = nesting.parent(id); outer != no_id; outer = nesting.parent(outer))
      is_even = is_even && !differs[outer];
  });
  return is_even;
}

/// Puts the body into a loop over tiles. Unless the kernel is persistent, a group takes just one.
class TileLooper : public TileGridRewriter {
 public:
  TileLooper(const Function& from, bool is_persistent)
      : TileGridRewriter{from}, is_persistent_{is_persistent} {}

 private:
  void rewrite_region(const Region& region) override {
    if (&region != &source.body) {
      Rewriter::rewrite_region(region);
      return;
    }
    Region rest;
    for (const Id id : region) {
      if (is_invariant(source[id])) {
        invariants_.insert(id);
      } else {
        rest.push_back(id);
      }
    }
    Rewriter::rewrite_region({invariants_.begin(), invariants_.end()});
    std::array bounds{index_constant(0), index_constant(1), index_constant(1)};
    if (is_persistent_) {
      bounds[0] = add(Opcode::group_id, {}, Dimension{0});
      bounds[1] = add_tile_count(*source.signature->cover);
      bounds[2] = add(Opcode::group_count, {}, Dimension{0});
    }
    for_range(bounds[0], bounds[1], bounds[2], {.unroll = 1, .takes_tiles = true}, [&](Id tile) {
      tile_ = named(tile, "tile");
      is_running_ = add(Opcode::ne, {tile, add(Opcode::add, {bounds[1], bounds[2]})});
      Rewriter::rewrite_region(rest);
    });
  }

  [[nodiscard]] bool is_invariant(const Op& op) const {
    return op.code == Opcode::argument ||
           (op.effect() == Effect::none && op.type.is_scalar() && op.code != Opcode::group_id &&
            std::ranges::all_of(op.operands, [&](Id id) { return invariants_.contains(id); }));
  }

  /// Whether it loads the same elements for each tile, after the last product.
  [[nodiscard]] bool is_invariant_in_epilogue(Id id) const {
    const Op& op = source[id];
    return op.code == Opcode::load && op.type.is_tile() &&
           std::ranges::all_of(std::span{op.operands}.subspan(operand::coordinates),
                               [&](Id each) { return invariants_.contains(each); }) &&
           std::ranges::count(std::span{source.ops}.subspan(id), Opcode::matmul, &Op::code) == 0;
  }

  Id rewrite(Id id, Op op) override {
    // The driver would hoist it out of the loop, and then spill it. The mask is always true.
    if (is_persistent_ && is_invariant_in_epilogue(id))
      op.operands[operand::mask] = both(op.operands[operand::mask], is_running_);
    if (op.code == Opcode::argument) return add_argument(op.position(), op.type);
    if (is_persistent_ && op.code == Opcode::group_id && op.dimension() == 0)
      return named(add(Opcode::assume, {tile_}, ranges_[id]), op.name);
    return keep(id, std::move(op));
  }

  bool is_persistent_;
  std::set<Id> invariants_;
  Id tile_ = no_id;
  Id is_running_ = no_id;
  IndexRanges ranges_{source};
};

/// What a work-item needs while the products run.
std::int64_t estimate_registers(const Function& function, const PipelinePlan& plan) {
  std::set<Id> in_registers;
  std::set<Id> in_local_memory;
  bool converts = false;
  function.walk(*plan.pipelines[0].site, [&](Id id) {
    const Op& op = function[id];
    if (op.code == Opcode::write) in_registers.insert(op.operands[0]);
    if (op.code != Opcode::matmul) return;
    for (const int position : {0, 1}) {
      if (op.get<Product>().inner_axes.at(position) >= 0)
        in_local_memory.insert(operand_variable(function, op, position));
    }
  });
  std::int64_t bytes = 0;
  for (const Id variable : in_registers) {
    if (!in_local_memory.contains(variable)) {
      bytes += bytes_of(function, function.type(variable));
    } else if (!plan.queued_operands.contains(variable)) {
      converts = true;
    }
  }
  const auto epilogue = std::span{function.ops}.subspan(plan.pipelines[0].site->back() + 1);
  const bool computes =
      converts || std::ranges::any_of(epilogue, [](const Op& op) {
        return op.type.is_tile() && (op.code == Opcode::load || op.is(Flag::math_function));
      });
  return bytes / 4 / items_per_group(function) + scalar_registers +
         (computes ? registers_to_compute : 0);
}

/// Why the plan's copies cannot be left to a producer, or nothing.
std::string_view find_obstacle(const Function& looped, const PipelinePlan& plan) {
  if (plan.pipelines.size() != 1) return "it needs exactly one loop that copies";
  const Pipeline& pipeline = plan.pipelines[0];
  if (!pipeline.needs_one_item() || !plan.register_pipelines.empty() ||
      std::ranges::any_of(pipeline.streams, &Stream::may_be_misaligned))
    return "a load needs the whole group";
  const Op& root = looped[pipeline.cursor.root()];
  return root.get<Loop>().takes_tiles ? "" : "the copies depend on what the kernel computes first";
}

}  // namespace

Function specialise_subgroups(Function function, const Target& target) {
  const auto product = std::ranges::find_if(function.ops, is_asynchronous);
  if (!target::features_of(target).has_producers || product == function.ops.end()) return function;
  const SourceLocation location = product->location;
  const auto refuse = [&](std::string_view reason) {
    add_note(function.notes, {location, fmt::format("the kernel has no producer: {}", reason)});
    return std::move(function);
  };
  if (sees_its_launch(function)) return refuse("it sets or reads the size of its group or grid");
  if (has_large_unaligned_store(function, target))
    return refuse("its result's rows are not whole, aligned blocks of 16 bytes");

  const std::optional<Cover>& cover = function.signature->cover;
  const bool is_persistent = cover && cover->scope == Scope::group && has_even_work(function);
  Function looped = TileLooper{function, is_persistent}.run();
  const PipelinePlan plan = plan_pipelines(looped, target);
  if (const std::string_view obstacle = find_obstacle(looped, plan); !obstacle.empty())
    return refuse(obstacle);
  looped.producer_items = plan.pipelines[0].streams[0].engine->count_producer_items(
      target, items_per_group(looped), estimate_registers(looped, plan));
  if (looped.producer_items == 0) return refuse("that would leave its tiles too few registers");
  if (is_persistent) looped.most_groups = target.compute_units;
  add_note(
      looped.notes,
      {location, is_persistent ? "a producer starts the copies, and each group takes many tiles"
                               : "a producer starts the copies"});
  return looped;
}

}  // namespace tw::passes
