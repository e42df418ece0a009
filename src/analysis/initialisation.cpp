// Definite assignment, element by element, in one walk. A write that follows a use of the same
// element on every path, as in `sum += x`, cannot be the one that sets it first.

#include "analysis/initialisation.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

namespace tw::ir {
namespace {

/// Operations are numbered as the walk reaches them.
using Time = int;
constexpr Time never = std::numeric_limits<Time>::max();

/// When something happened. It has happened on every path for as long as its region is open.
struct Occurrence {
  Time time = never;
  int region = -1;
};

struct ElementHistory {
  Time first_set = never;  ///< The earliest write that may find it unset.
  Occurrence written{};
  Occurrence used{};
};

/// A rectangle of a variable.
struct Part {
  Slice slice;
  Shape shape;
};

Part whole_of(const Shape& shape) {
  return {{Shape(shape.size(), 0), Shape(shape.size(), 1)}, shape};
}

class VariableHistory {
 public:
  VariableHistory(Shape shape, std::size_t loop_depth)
      : shape_{std::move(shape)}, loop_depth_{loop_depth} {}

  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// How many loops surround its declaration.
  [[nodiscard]] std::size_t loop_depth() const { return loop_depth_; }

  /// One history stands for all elements until the variable is touched in part.
  template <class Visit>
  void for_each(const Part& part, const Visit& visit) {
    if (part.shape == shape_) {
      std::ranges::for_each(elements_, visit);
      return;
    }
    elements_.resize(element_count(shape_), ElementHistory{elements_.front()});
    for_each(part, visit, 0, 0);
  }

 private:
  template <class Visit>
  void for_each(const Part& part, const Visit& visit, int axis, std::int64_t outer) {
    if (axis == rank_of(shape_)) return visit(elements_[outer]);
    for (std::int64_t i = 0; i < part.shape[axis]; ++i) {
      const std::int64_t position = part.slice.start[axis] + i * part.slice.step[axis];
      for_each(part, visit, axis + 1, outer * shape_[axis] + position);
    }
  }

  Shape shape_;
  std::size_t loop_depth_;
  std::vector<ElementHistory> elements_{1};
};

/// A value that shows part of a variable, as it was at one time.
struct Snapshot {
  Id object;
  Part part;
  Time time;
  /// The outermost loop around the read, inside the variable's scope. Its later writes may precede.
  Id loop;
  bool keeps_axes = true;
};

class InitialisationFinder {
 public:
  explicit InitialisationFinder(const Function& function) : function_{function} {}

  Initialisation run(const Region& body) && {
    visit(body);
    for (const auto& [user, snapshot] : doubtful_uses_) {
      if (!has_element_nothing_set(snapshot)) continue;
      result_.certain = {user, snapshot.object};
      break;
    }
    return std::move(result_);
  }

 private:
  void visit(const Region& region) {
    const int outer = std::exchange(region_, static_cast<int>(is_open_.size()));
    is_open_.push_back(true);
    for (const Id id : region) visit(id);
    is_open_[std::exchange(region_, outer)] = false;
  }

  void visit(Id id) {
    const Op& op = function_[id];
    ++now_;
    for (int position = 0; position < std::ssize(op.operands); ++position) follow(id, position);
    if (op.code == Opcode::variable) {
      variables_.try_emplace(id, op.type.shape, loops_.size());
    } else if (op.code == Opcode::array && op.get<Placement>().space == Space::local) {
      variables_.try_emplace(id, Shape{}, loops_.size());  // Its coordinates are not known.
    } else if (op.code == Opcode::read) {
      snapshots_.emplace(id, snapshot_of(op.operands[0]));
    } else if (op.code == Opcode::write) {
      const Shape& shape = function_.type(op.operands[0]).shape;
      write(op.operands[0], op.has<Slice>()
                                ? Part{op.get<Slice>(), function_.type(op.operands[1]).shape}
                                : whole_of(shape));
    } else if (op.has<Access>() && variables_.contains(op.operands[operand::memory])) {
      access_local_tile(id);
    } else if (op.code == Opcode::raw) {
      for (const Id operand : op.operands) maybe_write(operand);
    }

    if (op.is_loop()) loops_.push_back(id);
    for (const Region& inner : op.regions) visit(inner);
    if (op.is_loop()) {
      loop_ends_[id] = now_;
      loops_.pop_back();
    }
  }

  /// Views hand a snapshot on. What may pick only the set elements of one does not need them all.
  void follow(Id user, int position) {
    const Op& op = function_[user];
    const auto found = snapshots_.find(op.operands[position]);
    if (found == snapshots_.end()) return;
    Snapshot snapshot = found->second;
    if (op.code == Opcode::slice && snapshot.keeps_axes) {
      auto& [slice, shape] = snapshot.part;
      for (int axis = 0; axis < rank_of(shape); ++axis) {
        slice.start[axis] += op.get<Slice>().start[axis] * slice.step[axis];
        slice.step[axis] *= op.get<Slice>().step[axis];
      }
      shape = op.type.shape;
      snapshots_.emplace(user, std::move(snapshot));
    } else if (op.code == Opcode::slice || (op.code == Opcode::gather && position == 0) ||
               (op.code == Opcode::select && position > 0)) {
      note_if_unset(snapshot);
    } else if (op.category() == Category::view && position == 0) {
      snapshot.keeps_axes = false;
      snapshots_.emplace(user, std::move(snapshot));
    } else if (note_if_unset(snapshot)) {
      variables_.at(snapshot.object).for_each(snapshot.part, [&](ElementHistory& element) {
        record(element.used);
      });
      doubtful_uses_.emplace_back(user, std::move(snapshot));
    }
  }

  void access_local_tile(Id id) {
    const Op& op = function_[id];
    const Id tile = op.operands[operand::memory];
    const bool exchanges = op.code == Opcode::atomic && op.get<Access>().atomic == Atomic::exchange;
    if (op.code != Opcode::store && note_if_unset(snapshot_of(tile)) && !exchanges)
      doubtful_uses_.emplace_back(id, snapshot_of(tile));
    if (fills_tile(op)) {
      write(tile, {});
    } else if (op.code == Opcode::store || exchanges) {
      maybe_write(tile);
    }
  }

  [[nodiscard]] bool fills_tile(const Op& op) const {
    const auto& access = op.get<Access>();
    if (op.code != Opcode::store || access.scope != Scope::group ||
        access.shape != function_.type(op.operands[operand::memory]).shape ||
        splat_of(function_[op.operands[operand::mask]]) != Scalar{true})
      return false;
    for (int axis = 0; axis < rank_of(access.shape); ++axis) {
      const auto start = splat_of(function_[op.operands[operand::coordinates + axis]]);
      if (access.axes[axis].tile_axis != axis || !start || as_int(*start) != 0) return false;
    }
    return true;
  }

  [[nodiscard]] Snapshot snapshot_of(Id object) const {
    const VariableHistory& variable = variables_.at(object);
    const std::size_t depth = variable.loop_depth();
    return {object, whole_of(variable.shape()), now_,
            depth < loops_.size() ? loops_[depth] : no_id};
  }

  void write(Id object, const Part& part) {
    variables_.at(object).for_each(part, [&](ElementHistory& element) {
      if (!dominates(element.used, now_)) element.first_set = std::min(element.first_set, now_);
      record(element.written);
    });
  }

  void maybe_write(Id object) {
    const auto found = variables_.find(object);
    if (found == variables_.end()) return;
    found->second.for_each(whole_of(found->second.shape()), [&](ElementHistory& element) {
      element.first_set = std::min(element.first_set, now_);
    });
  }

  /// Whether it happened on every path that leads here, by `time`.
  [[nodiscard]] bool dominates(Occurrence occurrence, Time time) const {
    return occurrence.time <= time && is_open_[occurrence.region];
  }

  void record(Occurrence& occurrence) const {
    if (!dominates(occurrence, now_)) occurrence = {now_, region_};
  }

  template <class Predicate>
  [[nodiscard]] bool any_element(const Snapshot& snapshot, const Predicate& holds) {
    bool any = false;
    variables_.at(snapshot.object).for_each(snapshot.part, [&](const ElementHistory& element) {
      any |= holds(element);
    });
    return any;
  }

  /// Gives whether some path has left an element of it unset.
  bool note_if_unset(const Snapshot& snapshot) {
    const bool may_be_unset = any_element(snapshot, [&](const ElementHistory& element) {
      return !dominates(element.written, snapshot.time);
    });
    if (may_be_unset) result_.maybe_unset.insert(snapshot.object);
    return may_be_unset;
  }

  [[nodiscard]] bool has_element_nothing_set(const Snapshot& snapshot) {
    const Time deadline = snapshot.loop == no_id ? snapshot.time : loop_ends_.at(snapshot.loop);
    return any_element(snapshot,
                       [&](const ElementHistory& element) { return element.first_set > deadline; });
  }

  const Function& function_;
  Time now_ = 0;
  int region_ = -1;
  std::vector<bool> is_open_;  ///< For each region.
  std::vector<Id> loops_;
  std::map<Id, Time> loop_ends_;
  std::map<Id, VariableHistory> variables_;
  std::map<Id, Snapshot> snapshots_;
  std::vector<std::pair<Id, Snapshot>> doubtful_uses_;
  Initialisation result_;
};

}  // namespace

Initialisation find_initialisation(const Function& function, const Region& body) {
  return InitialisationFinder{function}.run(body);
}

}  // namespace tw::ir
