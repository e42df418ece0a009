#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <numeric>
#include <set>

#include "analysis/nesting.hpp"
#include "analysis/products.hpp"
#include "analysis/statement.hpp"
#include "analysis/texel_stores.hpp"
#include "analysis/windows.hpp"
#include "layout/arrangements.hpp"
#include "lower/layouts/natural_layouts.hpp"
#include "lower/layouts/view_layouts.hpp"
#include "lower/notes.hpp"
#include "lower/passes.hpp"
#include "lower/product_layouts.hpp"
#include "lower/rewriter.hpp"
#include "lower/serial_matrix_unit.hpp"

namespace tw::passes {
namespace {

using layout::Layout;
using layout::replicated;

/// On a CPU, a smaller group tile is left to the driver's register allocation.
constexpr std::int64_t least_local_elements = 512;
/// A dot product needs these for its partial sums and its constants.
constexpr int registers_of_dot = 5;
constexpr std::int64_t short_scan_per_lane = 8;

/// Chooses layouts. They spread from products, and then from the largest statement that has none,
/// through the variables that statements share.
class Planner {
 public:
  Planner(const Function& function, const Target& target)
      : layouts(function.ops.size()),
        function_{function},
        target_{target},
        natural_{function, target},
        statements_{find_statements(function)} {
    function.walk([&](Id id) {
      // An earlier pass has placed it in local memory.
      layouts[id] = function[id].layout;
      if (layouts[id]) shared.insert(id);
    });
    for (const Statement& statement : statements_) survey(statement);
    for (const Statement& statement : statements_) {
      const Op& work = function[statement.work];
      if (work.code != Opcode::matmul) continue;
      if (work.get<Product>().instruction == nullptr) {
        plan_product(statement);
      } else {
        plan_matrix_product(statement);
      }
    }
    spread();

    std::vector<const Statement*> by_size;
    by_size.reserve(statements_.size());
    for (const Statement& statement : statements_) by_size.push_back(&statement);
    std::ranges::sort(by_size, {}, [](const Statement* statement) {
      return std::pair{-element_count(statement->shape), statement->root};
    });
    for (const Statement* statement : by_size) {
      if (!layouts[statement->root]) settle(*statement, rolled_if_long(*statement));
      spread();
    }
    for (const Statement& statement : statements_) {
      if (function_[statement.work].code == Opcode::matmul) align_operands_with_writers(statement);
      keep_in_planes(statement.destination);
    }
  }

  /// By variable and by statement root. A variable that has none is row-major.
  std::vector<std::shared_ptr<const Layout>> layouts;
  /// Variables that all work-items reach.
  std::set<Id> shared;
  /// By matmul: the inner axes of its operands, if they are no longer those that it asks for.
  std::map<Id, std::array<int, 2>> inner_axes;

 private:
  [[nodiscard]] bool is_in_registers(Id variable) const {
    return function_[variable].code == Opcode::variable &&
           function_.type(variable).scope == Scope::group && function_.type(variable).rank() > 0 &&
           group_.items > 1 && !shared.contains(variable);
  }

  [[nodiscard]] Id object_of(const Leaf& leaf) const { return function_[leaf.id].operands[0]; }

  void survey(const Statement& statement) {
    if (!natural_.is_distributed(statement)) return;
    if (statement.destination != no_id) {
      users_[statement.destination].push_back(&statement);
      // Only one of the work-items that hold copies performs an atomic, and so sees its result.
      if (function_[statement.root].has<Slice>() ||
          function_[statement.work].code == Opcode::atomic) {
        shared.insert(statement.destination);
      }
      // The layout of a reduction's result follows from its operand's. A short scan needs no
      // barrier in its own.
      const Opcode work = function_[statement.work].code;
      const bool is_short =
          element_count(statement.shape) <= short_scan_per_lane * group_.subgroup_size;
      if (work == Opcode::reduce || (work == Opcode::scan && is_short))
        decided_by_writer_.insert(statement.destination);
    }
    for (const Leaf& leaf : statement.leaves) users_[object_of(leaf)].push_back(&statement);
  }

  /// Gives a work-item's own tile of pixels one row for each channel.
  void keep_in_planes(Id variable) {
    if (variable == no_id || layouts[variable] || shared.contains(variable)) return;
    Shape shape = function_.type(variable).shape;
    if (!natural_.is_planar(shape)) return;
    std::vector<int> axes(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(shape.back(), shape.end()[-2]);
    std::swap(axes.back(), axes.end()[-2]);
    layouts[variable] = std::make_shared<Layout>(Layout::row_major(shape).map_axes(axes));
  }

  /// A statement that only moves and converts from tensors to local memory needs no unrolling.
  [[nodiscard]] Layout rolled_if_long(const Statement& statement) const {
    Layout natural = natural_.of(statement);
    const std::int64_t longest = target::features_of(target_).longest_unroll;
    const auto is_load = [&](const Leaf& leaf) { return function_[leaf.id].code == Opcode::load; };
    if (longest == 0 || natural.count(layout::Level::unrolled) <= longest ||
        statement.work != statement.root || !shared.contains(statement.destination) ||
        !std::ranges::all_of(statement.leaves, is_load))
      return natural;
    std::vector<layout::Digit> digits = natural.digits();
    for (layout::Digit& digit : digits) {
      if (digit.level == layout::Level::unrolled) digit.level = layout::Level::loop;
    }
    return Layout{std::move(digits)};
  }

  [[nodiscard]] layout::ProductLayouts arrange_product(const Statement& statement) const {
    const Op& product = function_[statement.work];
    const Id rhs = operand_variable(function_, product, 1);
    const std::optional<Windows> windows = find_windows(function_, product.operands[0]);
    const layout::ProductShape shape{
        statement.shape[0], statement.shape[1], function_.type(rhs).shape[0],
        windows && !windows->places.empty() ? windows->places.back() : 0};
    if (const target::SerialMatrixUnit* unit = product.get<Product>().serial_unit)
      return serial_matrix_product(shape, unit->side, unit->blocks);
    const int width = natural_.width_for(size_of(product.type.element));
    const int registers =
        target_.vector_registers -
        (product.get<Product>().factors && product.type.element == i32 ? registers_of_dot : 0);
    return natural_.is_distributed(statement) ? distributed_product(shape, width, group_)
                                              : serial_product(shape, width, registers);
  }

  /// Several products may accumulate in one variable, each with its own padding.
  void make_room(Id variable, const Layout& result) {
    const Layout& so_far = layouts[variable] ? *layouts[variable] : result;
    const auto reach = [&](int axis) { return std::max(so_far.reach(axis), result.reach(axis)); };
    layouts[variable] = std::make_shared<Layout>(Layout::row_major({reach(0), reach(1)}));
  }

  void plan_product(const Statement& statement) {
    const Op& product = function_[statement.work];
    const Id lhs = operand_variable(function_, product, 0);
    const Id rhs = operand_variable(function_, product, 1);
    const layout::ProductLayouts plan = arrange_product(statement);
    if (product.get<Product>().inner_axes[0] < 0) {
      offer_to_writer(lhs, plan.result, 1);
      offer_to_writer(rhs, plan.result, 0);
      settle(statement, plan.result);
      return;
    }
    const bool is_viewed = function_[product.operands[0]].code != Opcode::read;
    layouts[lhs] = std::make_shared<Layout>(is_viewed ? Layout::row_major(function_.type(lhs).shape)
                                                      : plan.lhs);
    layouts[rhs] = std::make_shared<Layout>(plan.rhs);
    if (natural_.is_distributed(statement)) {
      shared.insert({lhs, rhs});
    } else {
      make_room(statement.destination, plan.result);
    }
    settle(statement, plan.result);
  }

  /// For an operand that stays in registers. Its vectors run as those of its tensor do.
  void offer_to_writer(Id operand, const Layout& result, int k_axis) {
    const Statement& write = **std::ranges::find(users_[operand], operand, &Statement::destination);
    offer(operand, operand_in_registers(result, k_axis, write.shape[k_axis],
                                        natural_.contiguous_axis(write)));
  }

  void plan_matrix_product(const Statement& statement) {
    const Op& op = function_[statement.work];
    for (const int position : {0, 1}) {
      const Id variable = operand_variable(function_, op, position);
      if (function_[variable].layout) continue;  // A queue has its own.
      Layout layout = operand_layout(function_, op, position, function_.type(variable));
      if (op.get<Product>().inner_axes.at(position) >= 0) {
        layouts[variable] = std::make_shared<Layout>(std::move(layout));
        shared.insert(variable);
      } else {
        offer(variable, std::move(layout));
      }
    }
    settle(statement, accumulator_layout(function_, op));
  }

  /// Every matrix instruction can read an operand along K. Storing it so lets a statement whose
  /// vectors run along K write them whole.
  void align_operands_with_writers(const Statement& statement) {
    Op op = function_[statement.work];
    auto& product = std::get<Product>(op.attribute);
    for (const int position : {0, 1}) {
      const Id variable = operand_variable(function_, op, position);
      const int k_axis = 1 - position;
      const auto writes_along_k = [&](const Statement* user) {
        return user->destination == variable && layouts[user->root]->vector_axis() == k_axis;
      };
      if (product.instruction == nullptr || function_[variable].layout ||
          product.inner_axes.at(position) != position ||
          std::ranges::none_of(users_[variable], writes_along_k))
        continue;
      product.inner_axes.at(position) = k_axis;
      inner_axes[statement.work] = product.inner_axes;
      layouts[variable] = std::make_shared<Layout>(
          operand_layout(function_, op, position, function_.type(variable)));
    }
  }

  /// Gives a statement its layout, and its variables the ones that follow from that.
  void settle(const Statement& statement, const Layout& wanted) {
    const Layout layout = holds_whole_texels(statement, wanted) ? wanted : natural_.of(statement);
    layouts[statement.root] = std::make_shared<Layout>(layout);
    if (!natural_.is_distributed(statement)) return;
    const Op& work = function_[statement.work];
    if (statement.destination != no_id) {
      offer(statement.destination,
            work.code == Opcode::reduce ? layout.without_axis(work.get<Reduction>().axis) : layout);
    }
    for (const Leaf& leaf : statement.leaves) {
      if (!is_in_registers(object_of(leaf)) || layouts[object_of(leaf)]) continue;
      const std::optional<LeafPart> part = needed_part(function_, leaf, layout);
      if (part && part->start.empty() && has_say(statement, leaf))
        offer(object_of(leaf), part->layout);
    }
  }

  /// Whether a statement may choose the layout of a variable that it reads.
  [[nodiscard]] bool has_say(const Statement& statement, const Leaf& leaf) {
    const Id variable = object_of(leaf);
    // A small tile that a loop updates is converted once after the loop, not in each iteration.
    const auto updates_in_loop = [&](const Statement* user) {
      return user->destination == variable &&
             updates_in_earlier_loop(nesting_, *user, statement.root);
    };
    const bool is_small =
        element_count(function_.type(variable).shape) <= group_.items || is_spread(function_, leaf);
    return !decided_by_writer_.contains(variable) &&
           !(is_small && std::ranges::any_of(users_[variable], updates_in_loop));
  }

  /// A store to an image needs each texel within one vector.
  [[nodiscard]] bool holds_whole_texels(const Statement& statement, const Layout& layout) const {
    const std::int64_t together = channels_stored_together(function_, function_[statement.root]);
    if (together == 1) return true;
    const auto vector =
        std::ranges::find(layout.digits(), layout::Level::vector, &layout::Digit::level);
    return vector != layout.digits().end() && vector->axis == natural_.contiguous_axis(statement) &&
           vector->stride == 1 && vector->extent % together == 0 &&
           statement.shape[vector->axis] % vector->extent == 0;
  }

  void offer(Id variable, Layout layout) {
    if (!is_in_registers(variable) || layouts[variable]) return;
    layouts[variable] = std::make_shared<Layout>(std::move(layout));
    newly_laid_out_.push_back(variable);
  }

  void spread() {
    for (; !newly_laid_out_.empty(); newly_laid_out_.pop_front()) {
      const Id variable = newly_laid_out_.front();
      for (const Statement* statement : users_[variable]) {
        if (!layouts[statement->root]) follow(*statement, variable);
      }
    }
  }

  /// Settles a statement if the layout of `variable` says where all its elements are.
  void follow(const Statement& statement, Id variable) {
    const Id destination = statement.destination;
    if (destination != no_id && is_in_registers(destination) && layouts[destination]) {
      settle(statement, *layouts[destination]);
      return;
    }
    for (const Leaf& leaf : statement.leaves) {
      if (object_of(leaf) != variable) continue;
      if (const auto layout = following_layout(function_, leaf, *layouts[variable])) {
        settle(statement, *layout);
        return;
      }
    }
  }

  const Function& function_;
  const Target& target_;
  NaturalLayouts natural_;
  layout::Group group_ = natural_.group;
  Nesting nesting_{function_};
  std::vector<Statement> statements_;
  std::map<Id, std::vector<const Statement*>> users_;
  std::set<Id> decided_by_writer_;  ///< Variables in whose layout readers have no say.
  std::deque<Id> newly_laid_out_;
};

class LayoutWriter : public Rewriter {
 public:
  LayoutWriter(const Function& from, const Target& target) : Rewriter{from}, plan_{from, target} {}

 private:
  Id rewrite(Id id, Op op) override {
    op.layout = plan_.layouts[id];
    if (const auto axes = plan_.inner_axes.find(id); axes != plan_.inner_axes.end())
      std::get<Product>(op.attribute).inner_axes = axes->second;
    if (op.code == Opcode::write && source[source[id].operands[1]].code == Opcode::matmul)
      note_layouts(id);
    if (op.code == Opcode::variable) return declare(std::move(op), plan_.shared.contains(id));
    return keep(id, std::move(op));
  }

  void note_layouts(Id root) {
    const Op& product = source[source[root].operands[1]];
    const auto of_operand = [&](int position) {
      return to_string(*plan_.layouts[operand_variable(source, product, position)]);
    };
    add_note(function().notes,
             {product.location,
              fmt::format("the product's layouts\n  result {}\n  lhs {}\n  rhs {}",
                          to_string(*plan_.layouts[root]), of_operand(0), of_operand(1))});
  }

  Id declare(Op op, bool is_shared) {
    if (!op.layout) op.layout = std::make_shared<Layout>(Layout::row_major(op.type.shape));
    const bool is_large = op.type.scope == Scope::group && items_per_group(source) == 1 &&
                          op.layout->storage_size() >= least_local_elements;
    if (is_shared || is_large) std::get<Placement>(op.attribute).space = Space::local;
    return add(std::move(op));
  }

  Planner plan_;
};

}  // namespace

Function assign_layouts(const Function& function, const Target& target) {
  return LayoutWriter{function, target}.run(Stage::laid_out);
}

}  // namespace tw::passes
