#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "analysis/statement.hpp"
#include "analysis/texel_stores.hpp"
#include "layout/arrangements.hpp"
#include "layout/scans.hpp"
#include "layout/tensor_cores.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "support/packing.hpp"
#include "target/matrix_instructions.hpp"

namespace tw::passes {
namespace {

using layout::Layout;
using layout::replicated;

/// On a CPU, a smaller group tile is left to the driver's register allocation.
constexpr std::int64_t least_local_elements = 512;

/// Chooses layouts. They spread from products, and then from the largest statement that has none,
/// through the variables that statements share.
class Planner {
 public:
  Planner(const Function& function, const Target& target)
      : layouts(function.ops.size()),
        function_{function},
        target_{target},
        group_{items_per_group(function), target.subgroup_size},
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
      if (work.get<Product>().instruction < 0) {
        plan_product(statement);
      } else {
        plan_tensor_core_product(statement);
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
      if (!layouts[statement->root]) settle(*statement, natural_layout(*statement));
      spread();
    }
    for (const Statement& statement : statements_) resolve_conflicts(statement);
  }

  /// By variable and by statement root. A variable that has none is row-major.
  std::vector<std::shared_ptr<const Layout>> layouts;
  /// Variables that all work-items reach.
  std::set<Id> shared;
  /// By statement root: accumulators that it needs from other work-items, through a shared copy.
  std::map<Id, std::set<Id>> copies;

 private:
  [[nodiscard]] bool is_distributed(const Statement& statement) const {
    return statement.is_group && group_.items > 1;
  }

  [[nodiscard]] bool is_in_registers(Id variable) const {
    return function_[variable].code == Opcode::variable &&
           function_.type(variable).scope == Scope::group && function_.type(variable).rank() > 0 &&
           group_.items > 1 && !shared.contains(variable);
  }

  [[nodiscard]] Id object_of(const Leaf& leaf) const { return function_[leaf.id].operands[0]; }

  [[nodiscard]] bool matches_one_to_one(const Leaf& leaf, const Statement& statement) const {
    return leaf.axes &&
           element_count(function_.type(leaf.id).shape) == element_count(statement.shape);
  }

  [[nodiscard]] int width_for(std::size_t element_bytes) const {
    const int widest = target_.api == Target::Api::opencl ? 16 : 4;
    return std::clamp(target_.vector_bytes / static_cast<int>(element_bytes), 1, widest);
  }

  void survey(const Statement& statement) {
    if (!is_distributed(statement)) return;
    if (statement.destination != no_id) {
      users_[statement.destination].push_back(&statement);
      // Only one of the work-items that hold copies performs an atomic, and so sees its result.
      if (function_[statement.root].has<Slice>() ||
          function_[statement.work].code == Opcode::atomic) {
        shared.insert(statement.destination);
      }
      if (function_[statement.work].code == Opcode::reduce) reduced_.insert(statement.destination);
    }
    for (const Leaf& leaf : statement.leaves) users_[object_of(leaf)].push_back(&statement);
  }

  void plan_product(const Statement& statement) {
    const Op& product = function_[statement.work];
    const Id lhs = function_[product.operands[0]].operands[0];
    const Id rhs = function_[product.operands[1]].operands[0];
    const layout::ProductShape shape{statement.shape[0], statement.shape[1],
                                     function_.type(lhs).shape[1]};
    const int width = width_for(size_of(product.type.element));
    const layout::ProductLayouts plan =
        is_distributed(statement) ? distributed_product(shape, width, group_)
                                  : serial_product(shape, width, target_.vector_registers);
    layouts[lhs] = std::make_shared<Layout>(plan.lhs);
    layouts[rhs] = std::make_shared<Layout>(plan.rhs);
    if (is_distributed(statement)) {
      shared.insert({lhs, rhs});
      accumulators_.insert(statement.destination);
    } else {
      layouts[statement.destination] =
          std::make_shared<Layout>(Layout::row_major({plan.result.reach(0), plan.result.reach(1)}));
    }
    settle(statement, plan.result);
  }

  void plan_tensor_core_product(const Statement& statement) {
    const Op& op = function_[statement.work];
    const auto& product = op.get<Product>();
    const target::MatrixInstruction& row = target::matrix_instructions()[product.instruction];
    const layout::Partition partition{row.rows, group_.items / row.items / product.column_parts,
                                      product.column_parts};
    for (const int position : {0, 1}) {
      const Id variable = function_[op.operands[position]].operands[0];
      const Type& type = function_.type(variable);
      if (const int inner_axis = product.inner_axes.at(position); inner_axis < 0) {
        offer(variable, fragments(type.shape, partition));
      } else {
        layouts[variable] = std::make_shared<Layout>(
            layout::swizzled(type.shape, inner_axis, bytes_of(function_, type.element)));
        shared.insert(variable);
      }
    }
    accumulators_.insert(statement.destination);
    settle(statement, fragments(statement.shape, partition));
  }

  /// Gives a statement its layout, and its variables the ones that follow from that.
  void settle(const Statement& statement, const Layout& wanted) {
    const Layout layout =
        holds_whole_texels(statement, wanted) ? wanted : natural_layout(statement);
    layouts[statement.root] = std::make_shared<Layout>(layout);
    if (!is_distributed(statement)) return;
    const Op& work = function_[statement.work];
    if (statement.destination != no_id) {
      offer(statement.destination,
            work.code == Opcode::reduce ? layout.without_axis(work.get<Reduction>().axis) : layout);
    }
    for (const Leaf& leaf : statement.leaves) {
      // A reduction's result has no say in its layout, which follows from the operand's.
      if (leaf.axes && !reduced_.contains(object_of(leaf))) {
        offer(object_of(leaf), layout.map_axes(*leaf.axes));
      }
    }
  }

  /// A store to an image needs each texel within one vector.
  [[nodiscard]] bool holds_whole_texels(const Statement& statement, const Layout& layout) const {
    const std::int64_t together = channels_stored_together(function_, function_[statement.root]);
    if (together == 1) return true;
    const auto vector =
        std::ranges::find(layout.digits(), layout::Level::vector, &layout::Digit::level);
    return vector != layout.digits().end() && vector->axis == contiguous_axis(statement) &&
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
      if (!leaf.axes || object_of(leaf) != variable || !matches_one_to_one(leaf, statement))
        continue;
      std::vector<int> inverse(function_.type(variable).shape.size(), replicated);
      for (int axis = 0; axis < rank_of(statement.shape); ++axis) {
        if ((*leaf.axes)[axis] != replicated) inverse[(*leaf.axes)[axis]] = axis;
      }
      settle(statement, layouts[variable]->map_axes(inverse));
      return;
    }
  }

  /// The layout that suits a statement's memory accesses.
  [[nodiscard]] Layout natural_layout(const Statement& statement) const {
    std::size_t element_bytes = 1;
    const auto note_element = [&](Id id) {
      const DataType element = function_.type(id).element;
      element_bytes =
          std::max(element_bytes, element == index || element == boolean ? 4 : size_of(element));
    };
    note_element(function_[statement.root].operands[0]);
    for (const Leaf& leaf : statement.leaves) note_element(leaf.id);
    // A work-item that moves less than a texel wastes the rest, or cannot store at all.
    const auto moves_texels = [&](Id id) {
      return function_[id].has<Access>() &&
             has_texels(format_of(function_, function_[id].operands[0]));
    };
    const bool has_texel_access = moves_texels(statement.root) ||
                                  std::ranges::any_of(statement.leaves, moves_texels, &Leaf::id);
    const int least = has_texel_access ? texel_components : 1;
    const layout::Widths widths{least, std::max(least, width_for(element_bytes))};
    const layout::Group holders = is_distributed(statement) ? group_ : layout::Group{1, 1};
    if (const Op& work = function_[statement.work]; work.code == Opcode::scan) {
      return blocked_for_scan(statement.shape, work.get<Reduction>().axis,
                              contiguous_axis(statement), widths, holders);
    }
    return blocked(statement.shape, contiguous_axis(statement), widths, holders);
  }

  [[nodiscard]] int contiguous_axis(const Statement& statement) const {
    const auto innermost = [&](Id access) {
      const std::vector<AccessAxis>& axes = function_[access].get<Access>().axes;
      return axes.empty() ? -1 : axes.back().tile_axis;
    };
    std::vector<std::int64_t> candidates;
    if (function_[statement.work].has<Access>()) candidates.push_back(innermost(statement.work));
    for (const Leaf& leaf : statement.leaves) {
      const std::shared_ptr<const Layout>& stored = function_[object_of(leaf)].layout;
      int inner = function_[leaf.id].code == Opcode::load ? innermost(leaf.id) : -1;
      if (stored && stored->is_swizzled()) inner = stored->digits().back().axis;
      if (leaf.axes && inner >= 0)
        candidates.push_back(std::ranges::find(*leaf.axes, inner) - leaf.axes->begin());
    }
    for (int axis = rank_of(statement.shape) - 1; axis >= 0; --axis) candidates.push_back(axis);
    for (const std::int64_t axis : candidates) {
      if (axis >= 0 && axis < rank_of(statement.shape) && statement.shape[axis] > 1) {
        return static_cast<int>(axis);
      }
    }
    return 0;
  }

  void resolve_conflicts(const Statement& statement) {
    if (!is_distributed(statement) || function_[statement.work].code == Opcode::matmul) return;
    const Layout& layout = *layouts[statement.root];
    for (const Leaf& leaf : statement.leaves) {
      const Id variable = object_of(leaf);
      if (!is_in_registers(variable)) continue;
      if (layouts[variable] &&
          layouts[variable]->provides(leaf.axes ? layout.map_axes(*leaf.axes) : Layout{})) {
        continue;
      }
      if (accumulators_.contains(variable)) {
        copies[statement.root].insert(variable);
      } else {
        share(variable);
      }
    }
    // Every work-item that holds an element of the destination must compute it.
    const Id destination = statement.destination;
    if (destination != no_id && is_in_registers(destination) && !reduced_.contains(destination) &&
        *layouts[destination] != layout) {
      expect(!accumulators_.contains(destination), "an accumulator is written in another layout");
      share(destination);
    }
  }

  void share(Id variable) {
    shared.insert(variable);
    layouts[variable] = nullptr;
  }

  const Function& function_;
  const Target& target_;
  layout::Group group_;
  std::vector<Statement> statements_;
  std::map<Id, std::vector<const Statement*>> users_;
  std::set<Id> reduced_;
  std::set<Id> accumulators_;
  std::deque<Id> newly_laid_out_;
};

class LayoutWriter : public Rewriter {
 public:
  LayoutWriter(const Function& from, const Target& target) : Rewriter{from}, plan_{from, target} {}

 private:
  Id rewrite(Id id, Op op) override {
    op.layout = plan_.layouts[id];
    if (op.code == Opcode::write && source[source[id].operands[1]].code == Opcode::matmul)
      note_layouts(id);
    if (op.code == Opcode::variable) return declare(std::move(op), plan_.shared.contains(id));
    if (const auto copies = plan_.copies.find(id); copies != plan_.copies.end()) {
      return with_copies(id, copies->second);
    }
    return keep(id, std::move(op));
  }

  void note_layouts(Id root) {
    const Op& product = source[source[root].operands[1]];
    const auto of_operand = [&](int position) {
      return to_string(*plan_.layouts[source[product.operands[position]].operands[0]]);
    };
    function().notes.push_back(fmt::format(
        "line {}: the product's layouts\n  result {}\n  lhs {}\n  rhs {}", product.location.line(),
        to_string(*plan_.layouts[root]), of_operand(0), of_operand(1)));
  }

  Id declare(Op op, bool is_shared) {
    if (!op.layout) op.layout = std::make_shared<Layout>(Layout::row_major(op.type.shape));
    const bool is_large = op.type.scope == Scope::group && items_per_group(source) == 1 &&
                          op.layout->storage_size() >= least_local_elements;
    if (is_shared || is_large) std::get<Placement>(op.attribute).space = Space::local;
    return add(std::move(op));
  }

  /// Adds a statement that reads shared copies of `variables` in place of those.
  Id with_copies(Id root, const std::set<Id>& variables) {
    std::map<Id, Id> replaced;
    for (const Id variable : variables) {
      Op copy = copy_of(variable);
      copy.name += "_shared";
      replaced[variable] = declare(std::move(copy), true);
      const Id filling = write(replaced[variable], read(mapped(variable)));
      function()[filling].layout = plan_.layouts[variable];
    }
    const Id statement = clone(root, replaced);
    function()[statement].layout = plan_.layouts[root];
    return statement;
  }

  Id clone(Id id, std::map<Id, Id>& replaced) {
    Op op = copy_of(id);
    for (std::size_t position = 0; position < op.operands.size(); ++position) {
      const Id operand = source[id].operands[position];
      if (is_part_of_statement(source, source[operand]) && !replaced.contains(operand)) {
        replaced[operand] = clone(operand, replaced);
      }
      const bool is_destination = op.code == Opcode::write && position == 0;
      if (replaced.contains(operand) && !is_destination) op.operands[position] = replaced[operand];
    }
    // An atomic must not stay behind to happen twice.
    if (op.code == Opcode::atomic && mapped(id) != no_id) std::erase(current(), mapped(id));
    return add(std::move(op));
  }

  Planner plan_;
};

}  // namespace

Function assign_layouts(const Function& function, const Target& target) {
  const Function with_gaps = LayoutWriter{function, target}.run(Stage::laid_out);
  return Rewriter{with_gaps}.run();
}

}  // namespace tw::passes
