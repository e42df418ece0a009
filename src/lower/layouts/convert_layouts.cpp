// A statement needs a tile in its own layout. Where the tile is held in another, or a tensor is
// better accessed in another, this pass converts between the two.

#include <algorithm>
#include <map>
#include <set>

#include "analysis/nesting.hpp"
#include "analysis/writes.hpp"
#include "layout/banks.hpp"
#include "layout/shuffles.hpp"
#include "lower/layouts/coalescing.hpp"
#include "lower/layouts/natural_layouts.hpp"
#include "lower/layouts/view_layouts.hpp"
#include "lower/passes.hpp"

namespace tw::passes {
namespace {

using layout::Layout;

enum class Route : std::uint8_t { shuffles, local_memory };

class LayoutConverter : public Rewriter {
 public:
  LayoutConverter(const Function& from, const Target& target) : Rewriter{from}, target_{target} {
    for (Statement& statement : find_statements(from)) {
      if (statement.is_group) statements_.emplace(statement.root, std::move(statement));
    }
    for (const auto& [root, statement] : statements_) {
      if (source[statement.work].code == Opcode::matmul)
        accumulators_.insert(statement.destination);
      writers_[statement.destination].push_back(&statement);
    }
    for (const auto& [root, statement] : statements_) find_variables_to_move(statement);
    for (const auto& [root, statement] : statements_) note_users(statement);
  }

 private:
  /// By operation of the source: what a statement uses in its place.
  using Replacements = std::map<Id, Id>;

  [[nodiscard]] const Layout& layout_of(Id id) const { return *source[id].layout; }
  [[nodiscard]] Id object_of(const Leaf& leaf) const { return source[leaf.id].operands[0]; }

  [[nodiscard]] bool is_in_registers(Id object) const {
    return source[object].code == Opcode::variable && layout_of(object).item_count() > 1 &&
           !moved_.contains(object);
  }

  /// Whether each work-item of a statement with `layout` reaches its elements of the leaf.
  [[nodiscard]] bool is_at_hand(const Leaf& leaf, const Layout& layout) const {
    if (!is_in_registers(object_of(leaf))) return true;
    const LeafPart part = needed_part(source, leaf, layout).value_or(LeafPart{});
    return layout_of(object_of(leaf)).provides(part.layout, part.start);
  }

  /// The layout in which a statement needs all of a leaf, if there is one.
  [[nodiscard]] std::optional<Layout> needed_whole(const Statement& statement,
                                                   const Leaf& leaf) const {
    const std::optional<LeafPart> part = needed_part(source, leaf, layout_of(statement.root));
    return part && part->start.empty() ? std::optional{part->layout} : std::nullopt;
  }

  [[nodiscard]] bool shuffles_serve(const Type& tile, const Layout& from, const Layout& to) const {
    return shuffles_natively(source, target_, target_.subgroup_size) &&
           layout::plan_shuffles(tile.shape, from, to, bytes_of(source, tile.element),
                                 target_.subgroup_size);
  }

  /// Whether shuffles can give a statement the variable that it reads.
  [[nodiscard]] bool shuffles_serve(const Statement& statement, const Leaf& leaf) const {
    const Id variable = object_of(leaf);
    const std::optional<Layout> needed = needed_whole(statement, leaf);
    const auto is_read_otherwise = [&](const Leaf& other) {
      return object_of(other) == variable && needed_whole(statement, other) != needed;
    };
    return needed && std::ranges::none_of(statement.leaves, is_read_otherwise) &&
           shuffles_serve(source.type(variable), layout_of(variable), *needed);
  }

  /// Whether a variable must keep its registers, or would make an earlier loop slower without them.
  [[nodiscard]] bool stays_in_registers(Id variable, const Statement& reader) {
    return accumulators_.contains(variable) ||
           std::ranges::any_of(writers_[variable], [&](const Statement* write) {
             return updates_in_earlier_loop(nesting_, *write, reader.root);
           });
  }

  /// Any other variable that would pass through local memory lives there instead.
  void find_variables_to_move(const Statement& statement) {
    if (source[statement.work].code == Opcode::matmul) return;
    const Layout& layout = layout_of(statement.root);
    for (const Leaf& leaf : statement.leaves) {
      if (!is_at_hand(leaf, layout) && !stays_in_registers(object_of(leaf), statement) &&
          !shuffles_serve(statement, leaf))
        moved_[object_of(leaf)];
    }
    // Every work-item that holds an element of the destination must compute it.
    const Id destination = statement.destination;
    if (destination != no_id && is_in_registers(destination) &&
        source[statement.work].code != Opcode::reduce && layout_of(destination) != layout) {
      expect(!accumulators_.contains(destination), "an accumulator is written in another layout");
      moved_[destination];
    }
  }

  void note_users(const Statement& statement) {
    if (const auto users = moved_.find(statement.destination); users != moved_.end())
      users->second.push_back(layout_of(statement.destination));
    for (const Leaf& leaf : statement.leaves) {
      const auto users = moved_.find(object_of(leaf));
      if (users == moved_.end()) continue;
      if (const auto part = needed_part(source, leaf, layout_of(statement.root)))
        users->second.push_back(part->layout);
    }
  }

  /// The first user writes the tile.
  void place_in_local_memory(Op& variable, const std::vector<Layout>& users) const {
    const Shape& shape = variable.type.shape;
    const std::int64_t bytes = bytes_of(source, variable.type.element);
    // A lone work-item has no banks to mind, but padding spreads a column over its cache's sets.
    variable.layout = std::make_shared<Layout>(
        natural_.group.items > 1 ? with_fewest_conflicts(shape, bytes, users, natural_.group)
                                 : layout::in_rows(shape, users.front().digits().back().axis,
                                                   ceil_div(target_.vector_bytes, bytes)));
    std::get<Placement>(variable.attribute).space = Space::local;
  }

  /// Computes `tile` in the layout `from`, and gives a variable that can be read in `to`.
  Id convert_layout(Id tile, const Layout& from, const Layout& to, Route route) {
    const Id converted = variable(Type::value(element(tile), type(tile).shape, Scope::group),
                                  route == Route::shuffles ? "shuffled" : "exchanged");
    if (route == Route::shuffles) {
      function()[converted].layout = std::make_shared<Layout>(to);
      tile = add(Opcode::convert_layout, {tile});
    } else {
      place_in_local_memory(function()[converted], {from, to});
    }
    const Id root = write(converted, tile);
    function()[root].layout = std::make_shared<Layout>(from);
    return converted;
  }

  Id rewrite(Id id, Op op) override {
    if (const auto users = moved_.find(id); users != moved_.end())
      place_in_local_memory(op, users->second);
    const auto statement = statements_.find(id);
    if (statement == statements_.end() || source[statement->second.work].code == Opcode::matmul)
      return keep(id, std::move(op));

    Replacements replaced;
    for (const Leaf& leaf : statement->second.leaves) {
      if (!is_at_hand(leaf, layout_of(id)) && !replaced.contains(object_of(leaf)))
        replaced[object_of(leaf)] = convert_variable(statement->second, leaf);
    }
    for (const Leaf& leaf : statement->second.leaves)
      coalesce_load(statement->second, leaf, replaced);
    if (!replaced.empty()) op = with_replacements(id, replaced);
    if (op.code == Opcode::store) coalesce_store(statement->second, op);
    return add(std::move(op));
  }

  Id convert_variable(const Statement& statement, const Leaf& leaf) {
    const Id original = object_of(leaf);
    const Layout& from = layout_of(original);
    const Layout to =
        needed_part(source, leaf, layout_of(statement.root)).value_or(LeafPart{from}).layout;
    if (shuffles_serve(statement, leaf))
      return convert_layout(read(mapped(original)), from, to, Route::shuffles);

    // Statements that take the parts of one variable share its copy.
    const auto earlier = copies_.find(original);
    if (earlier != copies_.end() &&
        &nesting_.region_of(earlier->second.root) == &nesting_.region_of(statement.root) &&
        !writes_.any_store(original, earlier->second.root, statement.root - 1))
      return earlier->second.variable;
    const Id copy = convert_layout(read(mapped(original)), from, to, Route::local_memory);
    copies_[original] = {statement.root, copy};
    return copy;
  }

  /// The conversion for an access that would waste most of each memory transaction, if one pays.
  struct Coalesced {
    Layout layout;  ///< In which to make the access.
    Route route;
  };
  std::optional<Coalesced> coalesce(const Statement& statement, Id id, const Layout& given) {
    const Op& access = source[id];
    if (!is_scattered(source, access, given)) return {};
    const Type tile = Type::value(source.type(access.operands[operand::memory]).element,
                                  access.get<Access>().shape);
    const bool is_store = access.code == Opcode::store;
    std::vector<Id> operands{access.operands.begin() + operand::mask, access.operands.end()};
    if (is_store) operands.erase(operands.begin() + (operand::value - operand::mask));
    const std::vector<Leaf> leaves = find_leaves(source, operands, tile.rank());
    const auto can_address_in = [&](const Layout& layout) {
      return std::ranges::all_of(leaves, [&](const Leaf& leaf) {
        return source[leaf.id].code == Opcode::read && is_at_hand(leaf, given) &&
               is_at_hand(leaf, layout);
      });
    };

    const Layout whole_lines = natural_.of({id, id, no_id, tile.shape, true, {}});
    const bool suits_memory =
        !is_scattered(source, access, whole_lines) && can_address_in(whole_lines);
    // Whole lines are the fastest stores, so they take what memory a finished pipeline leaves.
    if (is_store && suits_memory && spare_.is_free(tile, statement.root))
      return Coalesced{whole_lines, Route::local_memory};
    const auto wide = widened(given, natural_.width_for(bytes_of(source, tile.element)));
    if (wide && !is_scattered(source, access, *wide) && can_address_in(*wide) &&
        facts_of(source, access.operands[operand::memory]).aligned &&
        (is_store ? shuffles_serve(tile, given, *wide) : shuffles_serve(tile, *wide, given)))
      return Coalesced{*wide, Route::shuffles};
    const bool is_split = is_store && natural_.splits_vectors(access);
    if (suits_memory && (is_split || is_transposed(access, given)) &&
        spare_.take(tile, statement.root))
      return Coalesced{whole_lines, Route::local_memory};
    return {};
  }

  void coalesce_load(const Statement& statement, const Leaf& leaf, Replacements& replaced) {
    if (source[leaf.id].code != Opcode::load || is_spread(source, leaf) ||
        std::ranges::count(statement.leaves, leaf.id, &Leaf::id) > 1)
      return;
    const std::optional<Layout> needed = needed_whole(statement, leaf);
    if (const auto better = needed ? coalesce(statement, leaf.id, *needed) : std::nullopt) {
      replaced[leaf.id] =
          read(convert_layout(mapped(leaf.id), better->layout, *needed, better->route));
    }
  }

  void coalesce_store(const Statement& statement, Op& store) {
    const Layout& given = layout_of(statement.root);
    const auto better = coalesce(statement, statement.root, given);
    Id& value = store.operands[operand::value];
    if (!better || !type(value).is_tile()) return;
    value = read(convert_layout(value, given, better->layout, better->route));
    store.layout = std::make_shared<Layout>(better->layout);
  }

  /// Adds the operands of `id` again, with the replacements, and gives the operation on those.
  Op with_replacements(Id id, Replacements& replaced) {
    Op op = copy_of(id);
    for (std::size_t position = 0; position < op.operands.size(); ++position) {
      const Id operand = source[id].operands[position];
      if (is_part_of_statement(source, source[operand]) && !replaced.contains(operand))
        replaced[operand] = add(with_replacements(operand, replaced));
      const bool is_destination = op.code == Opcode::write && position == 0;
      if (replaced.contains(operand) && !is_destination) op.operands[position] = replaced[operand];
    }
    // An atomic must not stay behind to happen twice.
    if (op.code == Opcode::atomic && mapped(id) != no_id) std::erase(current(), mapped(id));
    return op;
  }

  struct LocalCopy {
    Id root;  ///< The statement for which it was made.
    Id variable;
  };

  const Target& target_;
  Nesting nesting_{source};
  Writes writes_{source};
  NaturalLayouts natural_{source, target_};
  SpareLocalMemory spare_{source, target_};
  std::map<Id, Statement> statements_;                   ///< The group's, by root.
  std::map<Id, std::vector<const Statement*>> writers_;  ///< By variable.
  std::set<Id> accumulators_;
  /// The variables that move to local memory, with the layouts in which they are accessed.
  std::map<Id, std::vector<Layout>> moved_;
  std::map<Id, LocalCopy> copies_;  ///< The latest of each variable.
};

}  // namespace

Function convert_layouts(const Function& function, const Target& target) {
  const Function with_gaps = LayoutConverter{function, target}.run();
  return Rewriter{with_gaps}.run();
}

}  // namespace tw::passes
