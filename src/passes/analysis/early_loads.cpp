#include "passes/analysis/early_loads.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "passes/analysis/statement.hpp"

namespace tw::passes {
namespace {

constexpr std::size_t longest_recipe = 64;

}  // namespace

std::optional<LoadBehind> load_behind(const Function& function, Id tile) {
  const Shape& shape = function.type(tile).shape;
  std::vector<int> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  bool is_converted = false;
  for (; function[tile].code != Opcode::load; tile = function[tile].operands[0]) {
    const Op& op = function[tile];
    if (op.category() == Category::elementwise && op.operands.size() == 1) {
      is_converted = true;
      continue;
    }
    if (op.code != Opcode::transpose && op.code != Opcode::reshape) return {};
    const Axes through = axes_through(op, function.type(op.operands[0]).shape);
    if (!through) return {};
    for (int& axis : axes) {
      if (axis != layout::replicated) axis = (*through)[axis];
    }
  }
  Access access = function[tile].get<Access>();
  access.shape = shape;
  for (AccessAxis& axis : access.axes) {
    const auto along = std::ranges::find(axes, axis.tile_axis);
    axis.tile_axis =
        axis.tile_axis < 0 || along == axes.end() ? -1 : static_cast<int>(along - axes.begin());
  }
  return LoadBehind{tile, std::move(access), is_converted};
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
