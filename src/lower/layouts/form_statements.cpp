#include <algorithm>

#include "analysis/nesting.hpp"
#include "analysis/statement.hpp"
#include "analysis/writes.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "support/limits.hpp"

namespace tw::passes {
namespace {

/// Views, coordinates and masks of up to this many operations are computed again at each use.
constexpr int most_repeated_work = 16;
/// Bounds the recursion that expands a statement.
constexpr int deepest_expression = 48;

/// How the statements that would compute a tile need it.
struct Demand {
  /// The statement or view at whose positions its elements are wanted.
  Id frame = no_id;
  /// The last statement that wants it.
  Id last_user = no_id;
  /// The end of any loop in which it is wanted again and again.
  Id repeated_until = no_id;
  /// One user wants some element more than once.
  bool is_repeated = false;
  /// Several statements or views want it.
  bool is_shared = false;
  /// Some element is wanted at a position other than its own.
  bool is_moved = false;
  bool only_by_group = true;
  bool only_by_slices = true;
  int depth = 0;
};

/// With scalar coordinates, a tile's axis that runs along none of the memory's repeats elements.
bool names_each_element_once(const Access& access) {
  for (int axis = 0; axis < rank_of(access.shape); ++axis) {
    if (access.shape[axis] > 1 &&
        std::ranges::count(access.axes, axis, &AccessAxis::tile_axis) == 0)
      return false;
  }
  return true;
}

class StatementFormer : public Rewriter {
 public:
  StatementFormer(const Function& from, const Target& target)
      : Rewriter{from},
        is_cpu_{target.kind == Target::Kind::cpu},
        work_(from.ops.size()),
        demands_(from.ops.size()),
        stored_(from.ops.size()) {
    from.walk([&](Id id) { work_[id] = work_to_repeat(from[id]); });
    // Backward, so that an operation has heard from all its users.
    for (auto id = static_cast<Id>(from.ops.size()) - 1; id >= 0; --id) {
      const bool is_part = is_part_of_statement(from, from[id]);
      const bool is_wanted = demands_[id].frame != no_id;
      stored_[id] = is_part && is_wanted && must_store(id);
      if (stored_[id] && (is_better_read_in_place(from[id]) || is_better_widened_late(id))) {
        stored_[id] = false;
        demands_[from[id].operands[0]].is_repeated = true;
      }
      if (is_part && is_wanted && !stored_[id]) {
        pass_on(id, demands_[id]);
      } else if (!is_part || is_wanted || from[id].code == Opcode::atomic) {
        const bool by_group =
            stored_[id] ? storage_scope(id) == Scope::group : is_collective(from, from[id]);
        pass_on(id, {.frame = id, .last_user = id, .only_by_group = by_group});
      }
    }
  }

 private:
  [[nodiscard]] int work_to_repeat(const Op& op) const {
    if (!op.type.is_tile() || op.code == Opcode::read || op.category() == Category::source)
      return 0;
    if (extracts_field(op)) return work_[op.operands[0]];
    const bool is_addressing =
        op.category() == Category::elementwise &&
        (op.type.element == index || op.type.element == boolean ||
         (is_integer(op.type.element) && source.type(op.operands[0]).element == index));
    const bool is_view = op.category() == Category::view && op.code != Opcode::gather;
    int work = is_addressing || is_view ? 1 : most_repeated_work + 1;
    for (const Id operand : op.operands) work += work_[operand];
    return std::min(work, most_repeated_work + 1);
  }

  /// Whether it is a step in taking bits out of unsigned integers, which are better held packed.
  [[nodiscard]] bool extracts_field(const Op& op) const {
    const bool takes_bits = op.code == Opcode::cast || op.code == Opcode::bitcast ||
                            ((op.code == Opcode::shr || op.code == Opcode::bit_and) &&
                             work_[op.operands[1]] <= most_repeated_work);
    return takes_bits && is_unsigned(op.type.element) &&
           is_unsigned(source.type(op.operands[0]).element);
  }

  [[nodiscard]] bool spreads(const Op& op) const {
    return op.code == Opcode::broadcast &&
           element_count(op.type.shape) > element_count(source.type(op.operands[0]).shape);
  }

  /// Whether it repeats loaded integers a few times, as shifting fields out of them does. Loading
  /// them again costs no more than reading a copy.
  [[nodiscard]] bool unpacks(const Op& broadcast) const {
    const Id from = broadcast.operands[0];
    const std::int64_t copies =
        element_count(broadcast.type.shape) / element_count(source.type(from).shape);
    return is_unsigned(broadcast.type.element) && copies <= limits::unpacked_fields &&
           is_view_of_load(from);
  }

  [[nodiscard]] const Op& behind_views(Id id) const {
    while (source[id].code == Opcode::reshape || source[id].code == Opcode::transpose ||
           source[id].code == Opcode::slice)
      id = source[id].operands[0];
    return source[id];
  }

  [[nodiscard]] bool is_view_of_load(Id id) const { return behind_views(id).code == Opcode::load; }

  /// Whether it is a block of a buffer, at most cast, of which a stencil takes slices. A CPU loads
  /// each from its cache as fast as from a copy.
  [[nodiscard]] bool is_halo(Id id) const {
    if (!is_cpu_ || !demands_[id].only_by_slices) return false;
    const Op& load = source[source[id].code == Opcode::cast ? source[id].operands[0] : id];
    if (load.code != Opcode::load) return false;
    const Id memory = load.operands[operand::memory];
    const auto is_scalar = [&](Id operand) { return source.type(operand).is_scalar(); };
    return format_of(source, memory) == TensorFormat{} && facts_of(source, memory).unit_stride &&
           std::ranges::all_of(std::span{load.operands}.subspan(operand::coordinates), is_scalar);
  }

  /// Whether a CPU had better store a view's operand, which has longer rows or more users.
  [[nodiscard]] bool is_better_read_in_place(const Op& view) const {
    if (!is_cpu_ || (view.code != Opcode::reshape && view.code != Opcode::slice)) return false;
    const Shape& from = source.type(view.operands[0]).shape;
    if (from.empty() || view.type.is_scalar()) return false;
    return view.code == Opcode::slice ? uses_[view.operands[0]] > 1
                                      : view.type.shape.back() < from.back();
  }

  /// Whether it widens halves that a GPU loads in each iteration, for one statement. To convert
  /// them at once would wait for that load before the next had started.
  [[nodiscard]] bool is_better_widened_late(Id id) const {
    const Op& cast = behind_views(id);
    const Demand& demand = demands_[id];
    return !is_cpu_ && cast.code == Opcode::cast && cast.type.element == f32 &&
           cast.type.scope == Scope::group && cast.type.is_tile() &&
           is_half(source.type(cast.operands[0]).element) && is_view_of_load(cast.operands[0]) &&
           nesting_.enclosing_loop(id) != no_id && !demand.is_shared &&
           demand.repeated_until == no_id;
  }

  [[nodiscard]] bool must_store(Id id) const {
    const Op& op = source[id];
    const Demand& demand = demands_[id];
    if (op.code == Opcode::matmul) return false;  // Its write follows it.
    if (spreads(op)) return false;                // Its operand is smaller to store.
    if (op.has<Reduction>() || op.code == Opcode::atomic || op.type.is_scalar()) return true;
    // Alone, a work-item finds loaded bytes in its cache, and a copy of them would only cost.
    const bool is_reloaded =
        (items_per_group(source) == 1 && op.type.element == u8 && is_view_of_load(id)) ||
        is_halo(id);
    if (work_[id] > most_repeated_work &&
        (demand.is_repeated || (demand.is_shared && !is_reloaded) ||
         demand.depth > deepest_expression)) {
      return true;
    }
    return op.effect() == Effect::reads && changes_before_use(id);
  }

  [[nodiscard]] bool changes_before_use(Id id) const {
    const Demand& demand = demands_[id];
    const Id user = demand.last_user;
    const bool user_is_harmless = !demand.is_moved && updates_in_place(source[user], source[id]);
    const Id until = std::max(demand.repeated_until, user_is_harmless ? user - 1 : user);
    return writes_.any(source[id].operands[0], id, until);
  }

  /// Whether each element that `user` writes is the one that `leaf` reads at that position.
  [[nodiscard]] bool updates_in_place(const Op& user, const Op& leaf) const {
    if (user.code == Opcode::write) return !user.has<Slice>();
    if (user.code != Opcode::store || leaf.code != Opcode::load) return false;
    const auto coordinates = std::span{leaf.operands}.subspan(operand::coordinates);
    return user.operands[operand::memory] == leaf.operands[operand::memory] &&
           user.attribute == leaf.attribute && names_each_element_once(user.get<Access>()) &&
           std::ranges::equal(coordinates,
                              std::span{user.operands}.subspan(operand::coordinates)) &&
           std::ranges::all_of(coordinates, [&](Id id) { return source.type(id).is_scalar(); });
  }

  void pass_on(Id user, const Demand& wanted) {
    const Op& op = source[user];
    for (std::size_t position = 0; position < op.operands.size(); ++position) {
      const Id operand = op.operands[position];
      if (!is_part_of_statement(source, source[operand])) continue;
      const bool is_viewed = op.category() == Category::view && position == 0;
      const bool is_spread =
          is_viewed && (op.code == Opcode::gather || (spreads(op) && !unpacks(op)));
      const Id frame = is_viewed ? user : wanted.frame;
      const Id loop = nesting_.loop_between(operand, user);

      Demand& demand = demands_[operand];
      demand.is_repeated |= is_spread || loop != no_id;
      demand.is_shared |= demand.frame != no_id && demand.frame != frame;
      demand.frame = frame;
      demand.last_user = std::max(demand.last_user, wanted.last_user);
      demand.repeated_until = std::max({demand.repeated_until, wanted.repeated_until,
                                        loop == no_id ? no_id : nesting_.last(loop)});
      demand.is_moved |= is_viewed || wanted.is_moved;
      demand.only_by_group &= wanted.only_by_group;
      demand.only_by_slices &= op.code == Opcode::slice;
      demand.depth = std::max(demand.depth, wanted.depth + 1);
    }
  }

  /// A uniform tile is shared if only the group uses it; otherwise each work-item keeps a copy.
  [[nodiscard]] Scope storage_scope(Id id) const {
    const Type& value = source.type(id);
    if (value.scope == Scope::item) return Scope::item;
    const bool is_shared =
        is_collective(source, source[id]) || (value.is_tile() && demands_[id].only_by_group);
    return is_shared ? Scope::group : Scope::uniform;
  }

  Id rewrite(Id id, Op op) override {
    if (!stored_[id]) return keep(id, std::move(op));
    const Type kept = Type::value(op.type.element, op.type.shape, storage_scope(id));
    const Id temporary = variable(kept, op.name.empty() ? name_for(op) : op.name);
    write(temporary, add(std::move(op)));
    return read(temporary);
  }

  [[nodiscard]] std::string name_for(const Op& op) const {
    if (op.effect() == Effect::reads) return (*this)[op.operands[0]].name + "_tile";
    if (op.code == Opcode::scan) return "scanned";
    return op.code == Opcode::reduce ? "reduced" : "tile";
  }

  bool is_cpu_;
  Nesting nesting_{source};
  Writes writes_{source};
  std::vector<int> uses_ = count_uses(source);
  std::vector<int> work_;
  std::vector<Demand> demands_;
  std::vector<bool> stored_;
};

}  // namespace

Function form_statements(const Function& function, const Target& target) {
  return StatementFormer{function, target}.run(Stage::statements);
}

}  // namespace tw::passes
