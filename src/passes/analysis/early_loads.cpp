#include "passes/analysis/early_loads.hpp"

#include <map>
#include <utility>

namespace tw::passes {
namespace {

constexpr std::size_t longest_recipe = 64;

/// Axes of a view's operand that count as one of its own, outermost first. None has extent 1.
using Run = std::vector<int>;

/// For each axis of a transpose, or of a reshape that splits no axis.
std::optional<std::vector<Run>> runs_through(const Op& view, const Shape& from) {
  std::vector<Run> runs;
  int next = 0;
  for (int axis = 0; axis < view.type.rank(); ++axis) {
    if (view.code == Opcode::transpose) next = view.get<Permutation>().order[axis];
    Run& run = runs.emplace_back();
    std::int64_t extent = 1;
    for (; extent < view.type.shape[axis]; extent *= from[next++]) {
      if (from[next] > 1) run.push_back(next);
    }
    if (extent != view.type.shape[axis]) return {};
  }
  return runs;
}

LoadBehind seen_through(const std::vector<Run>& runs, Id id, const Access& load,
                        bool is_converted) {
  LoadBehind behind{id, {{}, load.scope, load.axes}, -1, is_converted};
  std::map<int, int> places;
  for (int axis = 0; axis < std::ssize(runs); ++axis) {
    if (!load.axes.empty() && runs[axis] == Run{load.axes.back().tile_axis})
      behind.inner_axis = axis;
    if (runs[axis].empty()) behind.access.shape.push_back(1);
    for (const int part : runs[axis]) {
      places[part] = rank_of(behind.access.shape);
      behind.access.shape.push_back(load.shape[part]);
    }
  }
  for (AccessAxis& axis : behind.access.axes)
    axis.tile_axis = places.contains(axis.tile_axis) ? places[axis.tile_axis] : -1;
  return behind;
}

}  // namespace

std::optional<LoadBehind> load_behind(const Function& function, Id tile) {
  std::vector<Run> runs;
  for (const std::int64_t extent : function.type(tile).shape)
    runs.push_back(extent > 1 ? Run{static_cast<int>(runs.size())} : Run{});
  bool is_converted = false;
  for (; function[tile].code != Opcode::load; tile = function[tile].operands[0]) {
    const Op& op = function[tile];
    if (op.category() == Category::elementwise && op.operands.size() == 1) {
      is_converted = true;
      continue;
    }
    if (op.code != Opcode::transpose && op.code != Opcode::reshape) return {};
    const auto through = runs_through(op, function.type(op.operands[0]).shape);
    if (!through) return {};
    for (Run& run : runs) {
      for (const int axis : std::exchange(run, {}))
        run.insert(run.end(), (*through)[axis].begin(), (*through)[axis].end());
    }
  }
  return seen_through(runs, tile, function[tile].get<Access>(), is_converted);
}

std::optional<Recipe> Recipe::find(const Function& function, Id loop, Id load) {
  Recipe recipe{loop, load};
  std::vector<Id> pending = function[load].operands;
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    if (id <= loop || !recipe.steps_.insert(id).second) continue;
    if (function[id].effect() != Effect::none || recipe.steps_.size() > longest_recipe) return {};
    pending.insert(pending.end(), function[id].operands.begin(), function[id].operands.end());
  }
  return recipe;
}

Op Recipe::replay(Rewriter& out, Id counter) const {
  std::map<Id, Id> replayed{{loop_, counter}};
  const auto copy = [&](Id id) {
    Op op = out.source[id];
    for (Id& operand : op.operands)
      operand = operand < loop_ ? out.mapped(operand) : replayed.at(operand);
    return op;
  };
  for (const Id id : steps_) replayed[id] = out.add(copy(id));
  return copy(load_);
}

Id is_reached(Rewriter& out, Id loop, Id counter) {
  const Op& op = out.source[loop];
  return out.add(op.get<Loop>().descending ? Opcode::gt : Opcode::lt,
                 {counter, out.mapped(op.operands[1])});
}

}  // namespace tw::passes
