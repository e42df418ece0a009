#include "analysis/statement.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace tw::ir {
namespace {

using layout::replicated;

std::vector<int> long_axes(const Shape& shape) {
  std::vector<int> axes;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  return axes;
}

Axes compose(Axes outer, const Axes& inner) {
  if (!outer || !inner) return {};
  for (int& axis : *outer) {
    if (axis != replicated) axis = (*inner)[axis];
  }
  return outer;
}

/// Gives up after `budget` steps.
bool is_constant_within(const Function& function, Id id, int axis, int& budget) {
  const Op& op = function[id];
  if (axis == replicated || op.type.is_scalar() || op.type.shape[axis] == 1 || splat_of(op))
    return true;
  if (op.code == Opcode::iota) return op.axis() != axis;
  if (--budget < 0) return false;
  if (op.category() == Category::view) {
    const Axes axes = axes_through(op, function.type(op.operands[0]).shape);
    return axes && is_constant_within(function, op.operands[0], (*axes)[axis], budget);
  }
  return op.category() == Category::elementwise && std::ranges::all_of(op.operands, [&](Id each) {
           return is_constant_within(function, each, axis, budget);
         });
}

class LeafFinder {
 public:
  explicit LeafFinder(const Function& function) : function_{function} {}

  std::vector<Leaf> find(const Op& user, int rank) && {
    std::vector<int> identity(rank);
    std::iota(identity.begin(), identity.end(), 0);
    visit_operands(user, {no_id, identity});
    return std::move(leaves_);
  }

 private:
  /// `path` says how the statement reaches the operation `path.id`.
  void visit(const Leaf& path) {
    const Op& op = function_[path.id];
    if (!is_part_of_statement(function_, op) || !seen_.emplace(path.id, path.views).second) return;
    if (op.code == Opcode::read || op.code == Opcode::load) leaves_.push_back(path);
    visit_operands(op, path);
  }

  void visit_operands(const Op& op, const Leaf& path) {
    for (std::size_t position = 0; position < op.operands.size(); ++position) {
      Leaf inner{op.operands[position], path.axes, path.views};
      if (op.category() == Category::view && position == 0) {
        inner.axes = compose(path.axes, axes_through(op, function_.type(inner.id).shape));
        inner.views.push_back(path.id);
      } else if (op.code == Opcode::matmul && position < 2) {
        inner.axes.reset();
      }
      visit(inner);
    }
  }

  const Function& function_;
  std::set<std::pair<Id, std::vector<Id>>> seen_;
  std::vector<Leaf> leaves_;
};

Statement describe(const Function& function, Id root) {
  const Op& op = function[root];
  Statement statement{root, root, no_id, {}, is_collective(function, op), {}};
  if (op.code == Opcode::write) {
    statement.destination = op.operands[0];
    const Op& value = function[op.operands[1]];
    statement.shape = op.has<Slice>() ? value.type.shape : function.type(op.operands[0]).shape;
    if (value.code == Opcode::atomic || value.category() == Category::across) {
      statement.work = op.operands[1];
    }
    if (value.code == Opcode::reduce) statement.shape = function.type(value.operands[0]).shape;
  } else {
    statement.shape = op.get<Access>().shape;
  }
  statement.leaves = LeafFinder{function}.find(function[statement.work], rank_of(statement.shape));
  if (op.code == Opcode::load) statement.leaves.push_back({root, {}});
  return statement;
}

}  // namespace

Axes axes_through(const Op& view, const Shape& from) {
  const Shape& to = view.type.shape;
  std::vector<int> axes(to.size(), replicated);
  if (view.code == Opcode::transpose) return view.get<Permutation>().order;
  if (view.code == Opcode::broadcast) {
    for (const int axis : long_axes(from)) axes[axis + rank_of(to) - rank_of(from)] = axis;
    return axes;
  }
  if (view.code == Opcode::reinterpret) return {};
  // What is left is simple only if it does no more than add or drop axes of extent 1.
  const std::vector<int> sources = long_axes(from);
  const std::vector<int> results = long_axes(to);
  const auto same = [&](int source, int result) { return from[source] == to[result]; };
  if (view.code == Opcode::gather || !std::ranges::equal(sources, results, same)) return {};
  for (std::size_t next = 0; next < results.size(); ++next) axes[results[next]] = sources[next];
  return axes;
}

bool is_constant_along(const Function& function, Id tile, int axis) {
  int budget = 64;
  return is_constant_within(function, tile, axis, budget);
}

bool is_part_of_statement(const Function& function, const Op& op) {
  const auto is_tile = [&](Id id) { return function.type(id).is_tile(); };
  return op.type.is_tile() || op.code == Opcode::atomic ||
         (op.type.is_scalar() && std::ranges::any_of(op.operands, is_tile));
}

bool is_costly(const Function& function, Id tile) {
  for (std::set<Id> pending{tile}; !pending.empty();) {
    const Op& op = function[pending.extract(std::prev(pending.end())).value()];
    if (!op.type.is_tile() || op.category() != Category::elementwise) continue;
    if (op.is(Flag::math_function)) return true;
    pending.insert(op.operands.begin(), op.operands.end());
  }
  return false;
}

std::vector<Id> root_and_leaves(const Statement& statement) {
  std::vector<Id> all{statement.root};
  for (const Leaf& leaf : statement.leaves) all.push_back(leaf.id);
  return all;
}

bool reads_own_variable(const Function& function, const Statement& statement) {
  return std::ranges::any_of(statement.leaves, [&](const Leaf& leaf) {
    return function[leaf.id].code == Opcode::read &&
           function[leaf.id].operands[0] == statement.destination;
  });
}

bool is_stencil(const Function& function, const Statement& statement) {
  if (statement.work != statement.root || statement.shape.size() < 2) return false;
  const std::int64_t rows = statement.shape.end()[-2];
  std::map<Id, std::int64_t> tops;
  return std::ranges::any_of(statement.leaves, [&](const Leaf& leaf) {
    if (leaf.views.size() != 1 || function[leaf.views[0]].code != Opcode::slice) return false;
    const std::int64_t top = function[leaf.views[0]].get<Slice>().start.end()[-2];
    const std::int64_t distance = std::abs(top - tops.try_emplace(leaf.id, top).first->second);
    return distance > 0 && distance < rows;
  });
}

bool updates_in_earlier_loop(const Nesting& nesting, const Statement& write, Id later) {
  const Id loop = nesting.loop_between(write.destination, write.root);
  return loop != no_id && nesting.last(loop) < later;
}

std::vector<Leaf> find_leaves(const Function& function, std::span<const Id> tiles, int rank) {
  return LeafFinder{function}.find({Opcode::pack, {tiles.begin(), tiles.end()}}, rank);
}

std::vector<Statement> find_statements(const Function& function) {
  const std::vector<int> uses = count_uses(function);
  std::vector<Statement> statements;
  function.walk([&](Id id) {
    const Op& op = function[id];
    if (op.code == Opcode::write || op.code == Opcode::store || op.code == Opcode::copy ||
        (op.code == Opcode::atomic && uses[id] == 0) ||
        (op.code == Opcode::load && op.type.is_scalar() && is_collective(function, op))) {
      statements.push_back(describe(function, id));
    }
  });
  return statements;
}

}  // namespace tw::ir
