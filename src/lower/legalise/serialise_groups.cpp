#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "analysis/barriers.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/vectors.hpp"
#include "support/types.hpp"

namespace tw::passes {
namespace {

/// PoCL makes loops over the work-items of the code between barriers, and goes wrong in ways that
/// depend on what its optimiser has made of that code. So it gets those loops, and no barrier.
///
/// A stretch is a run of operations between barriers and their control, and becomes one loop. The
/// control stays outside: after hoist_barriers all work-items take it together, so the first one
/// decides. What a work-item keeps from one stretch to another lies in an array with a row for
/// each.
class GroupSerialiser : public Rewriter {
 public:
  explicit GroupSerialiser(const Function& from)
      : Rewriter{from},
        items_{items_per_group(from)},
        extents_{from.group_size.value_or(std::array{1, 1, 1})},
        control_{find_barrier_control(from)},
        uses_{count_uses(from)},
        is_common_(from.ops.size()) {
    function().group_size = {1, 1, 1};
    function().serialised_items = items_;
    function().notes.push_back(
        {{},
         fmt::format("the driver gets barriers wrong, so one work-item runs {} in turns", items_)});
  }

 private:
  void rewrite_region(const Region& region) override {
    if (item_ != no_id) {
      Rewriter::rewrite_region(region);
      return;
    }
    Region stretch;
    for (const Id id : region) {
      is_common_[id] = control_[id] || is_common(source[id]);
      if (control_[id]) add_stretch(std::exchange(stretch, {}));
      if (!is_common_[id]) {
        stretch.push_back(id);
      } else if (source[id].code != Opcode::barrier) {
        Rewriter::rewrite_region({id});
      }
    }
    add_stretch(stretch);
  }

  /// Whether once will do for the whole group, ahead of the stretch that it stands in.
  [[nodiscard]] bool is_common(const Op& op) const {
    if (op.code == Opcode::argument) return true;
    if (op.code == Opcode::array) return op.get<Placement>().space != Space::item;
    return op.effect() == Effect::none && !is_item_id(op) &&
           std::ranges::all_of(op.operands, [&](Id operand) { return is_common_[operand]; });
  }

  [[nodiscard]] static bool is_item_id(const Op& op) {
    return op.code == Opcode::local_id || op.code == Opcode::global_id;
  }

  void add_stretch(const Region& stretch) {
    if (stretch.empty()) return;
    std::set<Id> taken;  // From earlier stretches.
    std::set<Id> written;
    source.walk(stretch, [&](Id id) {
      for (const Id operand : source[id].operands) {
        --uses_[operand];
        if (rows_.contains(operand)) taken.insert(operand);
      }
      for (const Id target : written_by(source, source[id])) written.insert(target);
    });
    for (const Id id : stretch) {
      if (uses_[id] > 0 && !is_item_id(source[id])) rows_[id] = declare_rows(source[id]);
    }
    count_to(*this, items_, "item", 0, [&](Id item) {
      item_ = item;
      for (const Id id : taken) restore(id);
      rewrite_region(stretch);
      for (const Id id : taken) {
        if (written.contains(id)) save(id, restored_[id]);
      }
      for (const Id id : stretch) {
        if (rows_.contains(id)) save(id, mapped(id));
      }
    });
    item_ = no_id;
    restored_.clear();
  }

  Id rewrite(Id id, Op op) override {
    if (is_item_id(op)) return no_id;
    const bool has_rows = rows_.contains(id);
    if (has_rows && op.code == Opcode::array) return rows_[id];
    const std::vector<Id>& operands = source[id].operands;
    for (std::size_t position = 0; position < operands.size(); ++position)
      op.operands[position] = visible(operands[position]);
    if (op.has<Flat>() && rows_.contains(operands[0])) {
      const Op& memory = source[operands[0]];
      const Id length = index_constant(row_length(memory) / memory.get<Placement>().width);
      op.operands[1] = add(Opcode::add, {add(Opcode::mul, {item_, length}), op.operands[1]});
    }
    const Id copy = keep(id, std::move(op));
    // It may be saved before its first write, and C does not allow reading it unset.
    if (has_rows && source[id].code == Opcode::variable) write(copy, constant(element(copy), 0));
    return copy;
  }

  /// What stands for an operand: within a stretch the work-item's own, and elsewhere the first's.
  Id visible(Id id) {
    const Id item = item_ != no_id ? item_ : index_constant(0);
    if (is_item_id(source[id])) return id_of(item, source[id]);
    if (item_ == no_id && rows_.contains(id)) return load_row(id, item);
    const auto found = restored_.find(id);
    return found == restored_.end() ? mapped(id) : found->second;
  }

  Id id_of(Id item, const Op& op) {
    for (int axis = 0; axis < op.dimension(); ++axis)
      item = add(Opcode::div, {item, index_constant(extents_.at(axis))});
    const Id extent = index_constant(extents_.at(op.dimension()));
    const Id local = add(Opcode::rem, {item, extent});
    if (op.code == Opcode::local_id) return local;
    const Id group = add(Opcode::group_id, {}, Dimension{op.dimension()});
    return add(Opcode::add, {add(Opcode::mul, {group, extent}), local});
  }

  /// In elements. Every row of an array is aligned as the array was.
  [[nodiscard]] static std::int64_t row_length(const Op& op) {
    const int alignment = op.code == Opcode::array ? op.get<Placement>().alignment : 1;
    return round_up(element_count(op.type.shape), alignment);
  }

  Id declare_rows(const Op& op) {
    const auto width = static_cast<int>(row_length(op));
    set_location(op.location);
    return array(op.type.element, {items_ * width}, op.name.empty() ? "kept" : op.name,
                 op.code == Opcode::array ? op.get<Placement>()
                                          : Placement{.width = width, .alignment = width});
  }

  Id load_row(Id id, Id item) { return load_flat(*this, rows_[id], item, row_length(source[id])); }

  /// An array is used where it lies, so this and `save` leave it alone.
  void restore(Id id) {
    const Op& op = source[id];
    if (op.code == Opcode::array) return;
    const Id value = load_row(id, item_);
    restored_[id] = op.code == Opcode::variable
                        ? declare_variable(*this, op.name, value, row_length(op))
                        : value;
  }

  void save(Id id, Id copy) {
    const Op& op = source[id];
    if (op.code == Opcode::array) return;
    store_flat(*this, rows_[id], item_, op.code == Opcode::variable ? read(copy) : copy,
               row_length(op));
  }

  std::int64_t items_;
  std::array<int, 3> extents_;
  std::vector<bool> control_;
  std::vector<int> uses_;  ///< Outside the stretches added so far.
  std::vector<bool> is_common_;
  std::map<Id, Id> rows_;      ///< By the value, variable or array that outlives its stretch.
  std::map<Id, Id> restored_;  ///< The same, for the stretch that is being added.
  Id item_ = no_id;            ///< That stretch's counter.
};

/// A lone work-item waits for nobody, and sees its own stores.
class BarrierRemover : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    return op.code == Opcode::barrier ? no_id : keep(id, std::move(op));
  }
};

}  // namespace

Function serialise_groups(Function function, const Target& target) {
  if (target.faults.barriers && items_per_group(function) == 1)
    return BarrierRemover{function}.run();
  if (!must_serialise(function, target)) return function;
  const Function folded = fold(GroupSerialiser{function}.run(), target);
  return remove_dead_code(merge_common_subexpressions(folded, target), target);
}

}  // namespace tw::passes
