#include "writer/group_size.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "analysis/group_size.hpp"
#include "writer/divergence.hpp"

namespace tw::writer {
namespace {

using ir::asks_group_size;
using ir::asks_item_id;
using ir::Id;
using ir::Op;
using ir::Opcode;

bool has_item_scope(const Op& op) {
  if (op.has<ir::Access>()) return op.get<ir::Access>().scope == ir::Scope::item;
  return op.code == Opcode::print && op.get<ir::Text>().scope == ir::Scope::item;
}

bool is_effect_of_item(const Op& op) { return has_item_scope(op) && op.code != Opcode::load; }

[[noreturn]] void refuse_dependence(const Op& effect, std::string_view ids) {
  fail(effect.location,
       "{}: it depends on {}, and so on a group size that differs between devices; call "
       "set_group_size",
       ir::info(effect.code).name, ids);
}

/// Each work-item has its own tile, so only what tells of the group can show its size.
void check_item_cover(const ir::Function& function, const ir::Region& body) {
  const auto tells_of_group = [](const Op& op) {
    return asks(op, Opcode::local_id) || asks(op, Opcode::group_id) ||
           asks(op, Opcode::group_count);
  };
  bool is_told = false;
  function.walk(body, [&](Id id) {
    const Op& op = function[id];
    is_told = is_told || tells_of_group(op);
    const auto is_local_tile = [&](Id each) { return function[each].code == Opcode::array; };
    if (!ir::is_collective(function, op) && std::ranges::none_of(op.operands, is_local_tile))
      return;
    fail(op.location,
         "under a cover at item scope, barriers, local tiles and operations at group scope need "
         "set_group_size");
  });
  if (!is_told) return;
  const std::vector<bool> by_group = find_dependents(function, body, tells_of_group);
  const std::vector<bool> by_size = find_dependents(function, body, asks_group_size);
  function.walk(body, [&](Id id) {
    if (is_effect_of_item(function[id]) && by_group[id] && !by_size[id])
      refuse_dependence(function[id], "local_id, group_id or group_count");
  });
}

/// Without an item cover, all the work-items of a group run what has item scope, however many the
/// compiler makes them.
class RepetitionChecker {
 public:
  RepetitionChecker(const ir::Function& function, const ir::Region& body)
      : function_{function},
        body_{body},
        by_id_{find_dependents(function, body, asks_item_id)},
        by_size_{find_dependents(function, body, asks_group_size)},
        by_position_{
            find_dependents(function, body, [&](const Op& op) { return uses_position(op); })},
        uses_(function.ops.size()) {
    function.walk(body, [&](Id id) {
      for (const Id operand : function[id].operands) ++uses_[operand];
    });
    bool others_come = true;
    for (const Id id : body) {
      others_come = visit(id, others_come);
      if (function[id].code == Opcode::barrier) ++epoch_;
    }
  }

  void check() const {
    for (const Action& action : actions_) {
      const Op& op = function_[action.id];
      if (!is_effect_of_item(op)) continue;
      const bool depends = action.is_by_first_only ? by_position_[action.id] : by_id_[action.id];
      if (depends && !by_size_[action.id]) refuse_dependence(op, "local_id or global_id");
      if (is_repeated(action) && (!is_idempotent(action.id) || has_rival(action)))
        refuse(action.id);
    }
    for (const Action& action : actions_) {
      if (function_[action.id].code == Opcode::load && uses_[action.id] > 0 &&
          is_repeated(action) && has_rival(action))
        refuse(action.id);
    }
  }

 private:
  /// An access or a print.
  struct Action {
    Id id;
    int epoch;              ///< How many barriers stand before it, outside branches and loops.
    bool is_by_first_only;  ///< As under `local_id(0) == 0`.
  };

  /// What a comparison of an id with a constant gives in all work-items but the first.
  [[nodiscard]] std::optional<bool> compare_in_others(const Op& op) const {
    if (!op.is(ir::Flag::comparison)) return std::nullopt;
    const bool is_swapped = !asks_item_id(function_[op.operands[0]]);
    const std::optional<Scalar> bound = ir::splat_of(function_[op.operands[is_swapped ? 0 : 1]]);
    if (!bound || !asks_item_id(function_[op.operands[is_swapped ? 1 : 0]])) return std::nullopt;
    const bool is_below = op.code == (is_swapped ? Opcode::gt : Opcode::lt);
    const bool is_from = op.code == (is_swapped ? Opcode::le : Opcode::ge);
    if (as_int(*bound) != (is_below || is_from ? 1 : 0)) return std::nullopt;
    return op.code == Opcode::ne || is_from || op.code == (is_swapped ? Opcode::lt : Opcode::gt);
  }

  /// Whether `condition` is known to be `value` in all work-items but the first.
  [[nodiscard]] bool is_in_others(Id condition, bool value, int depth = 8) const {
    const Op& op = function_[condition];
    if (depth == 0) return false;
    const auto follows = [&](Id operand) { return is_in_others(operand, value, depth - 1); };
    if (op.code == Opcode::bit_not) return is_in_others(op.operands[0], !value, depth - 1);
    if (op.code == (value ? Opcode::bit_or : Opcode::bit_and))
      return std::ranges::any_of(op.operands, follows);
    return compare_in_others(op) == value;
  }

  /// Even in a group's first work-item, `global_id` counts those of the groups before.
  [[nodiscard]] bool uses_position(const Op& op) const {
    const auto is_position = [&](Id id) { return asks(function_[id], Opcode::global_id); };
    return std::ranges::any_of(op.operands, is_position) && !compare_in_others(op);
  }

  /// Takes whether work-items other than the first may come to it, and gives whether they may pass.
  bool visit(Id id, bool others_come) {
    const Op& op = function_[id];
    if (op.has<ir::Access>() || op.code == Opcode::print) {
      const bool is_masked =
          op.has<ir::Access>() && is_in_others(op.operands[ir::operand::mask], false);
      actions_.push_back({id, epoch_, !others_come || is_masked});
    }
    if (op.code == Opcode::if_else) {
      const bool pass_then =
          visit(op.regions[0], others_come && !is_in_others(op.operands[0], false));
      const bool pass_else =
          visit(op.regions[1], others_come && !is_in_others(op.operands[0], true));
      return pass_then || pass_else;
    }
    if (op.is_loop()) visit(op.regions[0], others_come);
    return others_come && op.code != Opcode::return_kernel && op.code != Opcode::break_loop &&
           op.code != Opcode::continue_loop;
  }

  bool visit(const ir::Region& region, bool others_come) {
    for (const Id id : region) others_come = visit(id, others_come);
    return others_come;
  }

  [[nodiscard]] bool is_repeated(const Action& action) const {
    return has_item_scope(function_[action.id]) && !action.is_by_first_only && !by_id_[action.id];
  }

  [[nodiscard]] bool is_idempotent(Id id) const {
    const Op& op = function_[id];
    if (op.code != Opcode::atomic) return op.code == Opcode::store;
    const ir::Atomic atomic = op.get<ir::Access>().atomic;
    return uses_[id] == 0 && atomic != ir::Atomic::add && atomic != ir::Atomic::bit_xor &&
           atomic != ir::Atomic::compare_exchange;
  }

  /// Whether one work-item's repetition of `access` may come after another access to its memory.
  [[nodiscard]] bool has_rival(const Action& access) const {
    const Op& op = function_[access.id];
    return std::ranges::any_of(actions_, [&](const Action& other) {
      const Op& rival = function_[other.id];
      if (other.epoch != access.epoch || !rival.has<ir::Access>() ||
          rival.operands[ir::operand::memory] != op.operands[ir::operand::memory])
        return false;
      if (op.code == Opcode::load) return rival.code != Opcode::load && !has_item_scope(rival);
      return !is_repeated(other) || rival.code != op.code ||
             rival.get<ir::Access>().atomic != op.get<ir::Access>().atomic;
    });
  }

  /// The declaration or access from which `id` has its item scope.
  [[nodiscard]] Id source_of_scope(Id id) const {
    const auto is_of_item = [&](Id each) { return function_.type(each).scope == ir::Scope::item; };
    while (true) {
      const std::vector<Id>& operands = function_[id].operands;
      const auto found = std::ranges::find_if(operands, is_of_item);
      if (found == operands.end()) return id;
      id = *found;
    }
  }

  [[noreturn]] void refuse(Id repeated) const {
    const Id source = source_of_scope(repeated);
    const Op& op = function_[source];
    const bool is_above_cover = std::ranges::any_of(
        body_, [&](Id id) { return id > source && function_[id].code == Opcode::tile_origin; });
    fail(function_[repeated].location,
         "{}: every work-item of a group would repeat it, and their number differs between "
         "devices, since {} at line {} has item scope; {}, or call set_group_size",
         ir::info(function_[repeated].code).name,
         op.code == Opcode::variable ? fmt::format("the tile '{}'", op.name)
                                     : fmt::format("the {}", ir::info(op.code).name),
         op.location.line(),
         is_above_cover ? "move that line below the cover"
                        : "use Scope::group there, or test local_id(0) == 0");
  }

  const ir::Function& function_;
  const ir::Region& body_;
  std::vector<bool> by_id_;
  std::vector<bool> by_size_;
  std::vector<bool> by_position_;
  std::vector<int> uses_;
  std::vector<Action> actions_;
  int epoch_ = 0;
};

}  // namespace

void check_group_size_is_hidden(const ir::Signature& signature, const ir::Function& function,
                                const ir::Region& body) {
  if (function.group_size) return;
  const ir::GroupPurpose purpose = find_group_purpose(signature, function, body);
  if (purpose == ir::GroupPurpose::item_tiles) {
    check_item_cover(function, body);
  } else if (purpose != ir::GroupPurpose::none &&
             std::ranges::any_of(function.ops, is_effect_of_item)) {
    RepetitionChecker{function, body}.check();
  }
}

}  // namespace tw::writer
