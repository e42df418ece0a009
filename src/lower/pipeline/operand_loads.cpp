#include "lower/pipeline/operand_loads.hpp"

#include <optional>
#include <set>
#include <utility>

namespace tw::passes {
namespace {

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

OperandLoad seen_through(const std::vector<Run>& runs, Id id, const Access& load,
                         bool is_converted) {
  OperandLoad behind{id, {}, -1, is_converted};
  for (int axis = 0; axis < std::ssize(runs); ++axis) {
    if (!load.axes.empty() && runs[axis] == Run{load.axes.back().tile_axis})
      behind.inner_axis = axis;
    behind.order.insert(behind.order.end(), runs[axis].begin(), runs[axis].end());
  }
  return behind;
}

}  // namespace

std::vector<OperandLoad> find_operand_loads(const Function& function, Id tile) {
  struct Path {
    Id tile;
    std::vector<Run> runs;
    bool is_converted;
  };
  std::vector<Path> paths{{tile, {}, false}};
  for (std::vector<Run>& runs = paths[0].runs;
       const std::int64_t extent : function.type(tile).shape)
    runs.push_back(extent > 1 ? Run{static_cast<int>(runs.size())} : Run{});

  std::vector<OperandLoad> loads;
  std::set<Id> seen;
  for (std::size_t next = 0; next < paths.size(); ++next) {
    auto [id, runs, is_converted] = std::move(paths[next]);
    const Op& op = function[id];
    if (!op.type.is_tile() || !seen.insert(id).second) continue;
    if (op.code == Opcode::load) {
      loads.push_back(seen_through(runs, id, op.get<Access>(), is_converted));
    } else if (op.category() == Category::elementwise) {
      for (const Id operand : op.operands) paths.push_back({operand, runs, true});
    } else if (op.code == Opcode::transpose || op.code == Opcode::reshape) {
      const auto through = runs_through(op, function.type(op.operands[0]).shape);
      if (!through) continue;
      for (Run& run : runs) {
        for (const int axis : std::exchange(run, {}))
          run.insert(run.end(), (*through)[axis].begin(), (*through)[axis].end());
      }
      paths.push_back({op.operands[0], std::move(runs), is_converted});
    }
  }
  return loads;
}

}  // namespace tw::passes
