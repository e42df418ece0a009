#include "transforms/clipping.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "ir/signature.hpp"

namespace tw::transforms {
namespace {

const Cover& cover_of(const Function& function) { return *function.signature->cover; }

template <class Test>
bool any_op(const Function& function, const Test& test) {
  bool found = false;
  function.walk([&](Id id) { found = found || test(function[id]); });
  return found;
}

bool accesses_covered(const Function& function, const Op& access) {
  return function[access.operands[operand::memory]].position() == cover_of(function).argument;
}

/// The run of an access along its own axis `along`, taken for `axis` of the covered tensor.
Run own_run(const Function& function, const Op& access, int along, int axis) {
  const Id start = access.operands[operand::coordinates + along];
  const bool is_origin =
      function[start].code == Opcode::tile_origin && function[start].axis() == axis;
  const auto& moved = access.get<Access>();
  const int tile_axis = moved.axes[along].tile_axis;
  return {is_origin ? no_id : start, tile_axis >= 0 && moved.shape[tile_axis] > 1 ? tile_axis : -1};
}

std::int64_t length_of(const Run& run, const Op& access) {
  return run.tile_axis < 0 ? 1 : access.get<Access>().shape[run.tile_axis];
}

bool tiles_meet(const Function& function) {
  return tiles_meet(cover_of(function), function, function.body);
}

/// Finds the loads and atomics that may give something else once updates are clipped, and refuses
/// them unless that is clipped in turn.
class ReadChecker {
 public:
  ReadChecker(const Function& function, std::span<const int> axes, SourceLocation location)
      : function_{function}, axes_{axes}, location_{location} {}

  void check() const {
    if (clips_whole_tiles()) return;
    Updates earlier;
    visit(function_.body, earlier);
  }

 private:
  using Updates = std::set<Id>;
  using Runs = std::vector<std::optional<Run>>;

  [[nodiscard]] Runs runs_of(const Op& access) const {
    Runs runs;
    for (const int axis : axes_) runs.push_back(find_run(function_, access, axis));
    return runs;
  }

  /// Then a tile makes all its updates or none, and only the first kind matters.
  [[nodiscard]] bool clips_whole_tiles() const {
    return !tiles_meet(function_) && !any_op(function_, [&](const Op& op) {
      return updates_argument(function_, op) && runs_of(op) != Runs(axes_.size(), Run{});
    });
  }

  void note(Id id, Updates& earlier) const {
    if (updates_argument(function_, function_[id])) earlier.insert(id);
  }

  void visit(const Region& region, Updates& earlier) const {
    for (const Id id : region) {
      const Op& op = function_[id];
      if (op.code == Opcode::load || op.code == Opcode::atomic) check_read(id, earlier);
      note(id, earlier);
      if (op.is_loop()) function_.walk(op.regions[0], [&](Id inner) { note(inner, earlier); });
      const Updates before = op.regions.empty() ? Updates{} : earlier;
      for (const Region& inner : op.regions) {
        Updates on_this_path = before;
        visit(inner, on_this_path);
        earlier.merge(on_this_path);
      }
    }
  }

  void check_read(Id id, const Updates& earlier) const {
    const Op& read = function_[id];
    const Id tensor = read.operands[operand::memory];
    const auto other = std::ranges::find_if(earlier, [&](Id update) {
      return update != id && function_[update].operands[operand::memory] == tensor;
    });
    const bool is_alone = other == earlier.end();
    // An atomic is at risk even then: where it is clipped, it gives zero.
    if (is_alone && !updates_argument(function_, read)) return;
    if (!escapes(id, is_alone || accesses_covered(function_, read))) return;
    const Op& update = is_alone ? read : function_[*other];
    fail(location_,
         "kernel \"{}\" takes no such window: the {} \"{}\" at line {} would miss what the {} "
         "at line {} does outside it",
         function_.signature->name,
         read.code == Opcode::load ? "load of" : "result of the atomic on", function_[tensor].name,
         read.location.line(), info(update.code).name, update.location.line());
  }

  /// Whether anything comes of a read's result. If it is `wrong_only_outside`, at the positions
  /// that the window leaves out, it may still go element by element into stores that are clipped
  /// there.
  [[nodiscard]] bool escapes(Id id, bool wrong_only_outside) const {
    const Op& read = function_[id];
    const Shape& shape = read.get<Access>().shape;
    const auto is_clipped_alike = [&](const Op& op) {
      return wrong_only_outside && op.code == Opcode::store && updates_argument(function_, op) &&
             op.get<Access>().shape == shape && runs_of(op) == runs_of(read);
    };
    std::set<Id> derived{id};
    bool has_escaped = false;
    function_.walk([&](Id user) {
      const Op& op = function_[user];
      if (std::ranges::none_of(op.operands, [&](Id used) { return derived.contains(used); }))
        return;
      if (op.category() == Category::elementwise && op.type.shape == shape) {
        derived.insert(user);
      } else if (!is_clipped_alike(op)) {
        has_escaped = true;
      }
    });
    return has_escaped;
  }

  const Function& function_;
  std::span<const int> axes_;
  SourceLocation location_;
};

}  // namespace

bool updates_argument(const Function& function, const Op& op) {
  return (op.code == Opcode::store || op.code == Opcode::atomic) &&
         function[op.operands[operand::memory]].code == Opcode::argument;
}

std::optional<Run> find_run(const Function& function, const Op& access, int axis) {
  if (accesses_covered(function, access)) return own_run(function, access, axis, axis);
  const std::int64_t extent = cover_of(function).tile[axis];
  if (extent == 1) return Run{};
  for (int along = 0; along < std::ssize(access.get<Access>().axes); ++along) {
    const Run run = own_run(function, access, along, axis);
    if (run.start == no_id && length_of(run, access) == extent) return run;
  }
  return std::nullopt;
}

bool can_skip_tiles(const Function& function, int axis) {
  const auto leaves_tile = [&](const Op& op) {
    if (!updates_argument(function, op) || !accesses_covered(function, op)) return false;
    const Run run = own_run(function, op, axis, axis);
    return run.start != no_id || length_of(run, op) > cover_of(function).tile[axis];
  };
  // Leaving tiles out renumbers the others, and puts them into other groups.
  const auto sees_number = [](const Op& op) {
    return op.code == Opcode::group_id || op.code == Opcode::global_id ||
           op.code == Opcode::group_count || op.code == Opcode::raw;
  };
  return !any_op(function, leaves_tile) && !any_op(function, sees_number) && !tiles_meet(function);
}

void check_reads_survive_clipping(const Function& function, std::span<const int> axes,
                                  SourceLocation location) {
  ReadChecker{function, axes, location}.check();
}

}  // namespace tw::transforms
