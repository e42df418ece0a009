#include "lower/pipeline/cursor.hpp"

#include <algorithm>
#include <utility>

namespace tw::passes {

std::variant<Cursor, Cursor::Obstacle> Cursor::find(const Function& function,
                                                    const Nesting& nesting, const Writes& writes,
                                                    Id root, Id site) {
  Cursor cursor;
  for (Id inner = site; inner != root; inner = nesting.parent(inner)) {
    const Id id = nesting.parent(inner);
    const Op& op = function[id];
    if (op.code == Opcode::loop)
      return Obstacle{id, "does not count a signed variable up or down to an end"};
    auto operands = BackwardSlice::find(function, nesting, writes, root, op.operands);
    if (!operands) return Obstacle{id, "depends on what the loop computes"};
    cursor.levels_.push_back(
        {id, std::move(*operands), &nesting.region_of(inner) != op.regions.data()});
  }
  std::ranges::reverse(cursor.levels_);
  if (const auto obstacle = cursor.find_exits(function, nesting, writes, site)) return *obstacle;
  return cursor;
}

std::optional<Cursor::Obstacle> Cursor::find_exits(const Function& function, const Nesting& nesting,
                                                   const Writes& writes, Id site) {
  for (Id id = root(); id <= nesting.last(root()); ++id) {
    if (function[id].code == Opcode::return_kernel) return Obstacle{id, "leaves the loop"};
    if (!function[id].is(Flag::leaves_loop)) continue;
    const auto loop = std::ranges::find(levels_, nesting.enclosing_loop(id), &Level::id);
    if (loop == levels_.end()) continue;
    // An iteration that enters the site must reach all its products.
    const Id branch = nesting.parent(id);
    const bool has_site_opposite =
        loop + 1 != levels_.end() && loop[1].id == branch &&
        loop[1].is_else == (&nesting.region_of(id) == function[branch].regions.data());
    if (function[id].code != Opcode::break_loop || branch == loop->id ||
        nesting.parent(branch) != loop->id || (branch < site && !has_site_opposite))
      return Obstacle{id, "is nested too deeply, or stands between products"};
    auto condition =
        BackwardSlice::find(function, nesting, writes, root(), function[branch].operands);
    if (!condition) return Obstacle{id, "depends on what the loop computes"};
    loop->exits.push_back(
        {std::move(*condition), &nesting.region_of(id) != function[branch].regions.data()});
  }
  return {};
}

void Cursor::start(Rewriter& out) {
  for (Level& level : levels_) {
    if (!out.source[level.id].is_loop()) continue;
    level.counter = out.variable(out.source.type(level.id), "ahead");
    out.write(level.counter, out.index_constant(0));
  }
  restart(out, 0);
  seek(out);
}

void Cursor::advance(Rewriter& out) const {
  step(out, levels_.size());
  seek(out);
}

Cursor::Position Cursor::first(Rewriter& out) {
  if (is_one_loop()) return in_one_loop(out, operand(out, 0, 0));
  start(out);
  return {counters(out), is_valid(out)};
}

Cursor::Position Cursor::after_own(Rewriter& out) const {
  if (is_one_loop())
    return in_one_loop(out, out.add(Opcode::add, {out.mapped(root()), operand(out, 0, 2)}));
  for (const Level& level : levels_) {
    if (level.counter != no_id) out.write(level.counter, out.mapped(level.id));
  }
  advance(out);
  return {counters(out), is_valid(out)};
}

Cursor::Position Cursor::in_one_loop(Rewriter& out, Id counter) const {
  return {{{root(), counter}}, is_before_end(out, out.source[root()], counter, operand(out, 0, 1))};
}

Counters Cursor::counters(Rewriter& out) const {
  Counters counters;
  for (const Level& level : levels_) {
    if (level.counter != no_id) counters[level.id] = out.read(level.counter);
  }
  return counters;
}

Counters Cursor::own_counters(const Rewriter& out) const {
  Counters counters;
  for (const Level& level : levels_) {
    if (level.counter != no_id) counters[level.id] = out.mapped(level.id);
  }
  return counters;
}

bool Cursor::is_scalar() const {
  return std::ranges::all_of(levels_, [](const Level& level) {
    return level.operands.is_scalar() &&
           std::ranges::all_of(level.exits, &BackwardSlice::is_scalar, &Exit::condition);
  });
}

Id Cursor::operand(Rewriter& out, std::size_t level, int position) const {
  return levels_[level].operands.replay(out, counters(out))[position];
}

Id Cursor::enters(Rewriter& out, std::size_t level) const {
  const auto& [id, operands, is_else, counter, exits] = levels_[level];
  if (counter != no_id)
    return is_before_end(out, out.source[id], out.read(counter), operand(out, level, 1));
  const Id condition = operand(out, level, 0);
  return is_else ? out.add(Opcode::bit_not, {condition}) : condition;
}

void Cursor::step(Rewriter& out, std::size_t depth) const {
  std::size_t level = depth - 1;
  while (levels_[level].counter == no_id) --level;
  const Id counter = levels_[level].counter;
  Id next = out.add(Opcode::add, {out.read(counter), operand(out, level, 2)});
  for (const auto& [condition, is_else] : levels_[level].exits) {
    const Id taken = condition.replay(out, counters(out)).front();
    const Id end = operand(out, level, 1);
    next = out.add(Opcode::select, {taken, is_else ? next : end, is_else ? end : next});
  }
  out.write(counter, next);
  restart(out, level + 1);
}

void Cursor::restart(Rewriter& out, std::size_t first) const {
  for (std::size_t level = first; level < levels_.size(); ++level) {
    if (levels_[level].counter != no_id) out.write(levels_[level].counter, operand(out, level, 0));
  }
}

void Cursor::seek(Rewriter& out) const {
  if (levels_.size() == 1) return;
  out.add_region(Opcode::loop, {}, [&] { leave_or_step(out, 0); });
}

/// The search ends where every level is entered, or not even the outermost.
void Cursor::leave_or_step(Rewriter& out, std::size_t level) const {
  if (level == levels_.size()) {
    out.add(Opcode::break_loop);
    return;
  }
  out.if_else(
      enters(out, level), [&] { leave_or_step(out, level + 1); },
      [&] { level == 0 ? leave_or_step(out, levels_.size()) : step(out, level); });
}

void Cursor::descend(Rewriter& out, std::size_t level, Counters counters,
                     const Visit& visit) const {
  if (level == levels_.size()) {
    visit(counters);
    return;
  }
  const Level& own = levels_[level];
  const auto holds = [&](Id condition, bool is_else) {
    return is_else ? out.add(Opcode::bit_not, {condition}) : condition;
  };
  const std::vector<Id> operands = own.operands.replay(out, counters);
  if (!out.source[own.id].is_loop()) {
    out.if_then(holds(operands[0], own.is_else), [&] { descend(out, level + 1, counters, visit); });
    return;
  }
  const Loop rolled{.descending = out.source[own.id].get<Loop>().descending, .unroll = 1};
  out.for_range(operands[0], operands[1], operands[2], rolled, [&](Id counter) {
    counters[own.id] = counter;
    descend(out, level + 1, counters, visit);
    for (const auto& [condition, is_else] : own.exits) {
      out.if_then(holds(condition.replay(out, counters).front(), is_else),
                  [&] { out.add(Opcode::break_loop); });
    }
  });
}

}  // namespace tw::passes
