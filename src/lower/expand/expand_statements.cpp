#include <set>
#include <unordered_map>

#include "lower/expand/elements.hpp"
#include "lower/expand/flat_statement.hpp"
#include "lower/expand/pixels.hpp"
#include "lower/expand/prefetch.hpp"
#include "lower/expand/queues.hpp"
#include "lower/expand/transposition.hpp"
#include "lower/passes.hpp"
#include "target/extension.hpp"

namespace tw::passes {
namespace {

class Expander : public Expansion {
 public:
  Expander(const Function& from, const Target& machine) : Expansion{from, machine} {
    for (Statement& statement : find_statements(from)) {
      if (uses_matrix_unit(statement))
        matrix_accumulators_.emplace(statement.destination,
                                     from[statement.work].get<Product>().instruction);
      statements_.emplace(statement.root, std::move(statement));
    }
    for (const Op& op : from.ops) {
      if (op.code == Opcode::variable && op.layout->swizzle().span() > 1)
        swizzled_pools_.insert(op.get<Placement>().pool);
    }
  }

 private:
  [[nodiscard]] bool uses_matrix_unit(const Statement& statement) const {
    const Op& work = source[statement.work];
    return work.code == Opcode::matmul && work.get<Product>().instruction != nullptr;
  }

  Id rewrite(Id id, Op op) override {
    if (op.code == Opcode::argument)
      return at_entry([&] { return add_argument(op.position(), op.type); });
    if (op.code == Opcode::variable) {
      const auto product = matrix_accumulators_.find(id);
      return declare(
          id, std::move(op),
          product != matrix_accumulators_.end() && !product->second->accumulates_in_vectors());
    }
    if (expand_pipeline_step(id)) return no_id;
    if (const auto statement = statements_.find(id);
        statement != statements_.end() && op.code != Opcode::load) {
      expand(statement->second);
      publish(statement->second.destination);
      return no_id;
    }
    if (is_part_of_statement(source, source[id])) return no_id;
    if (op.code == Opcode::load) return Elements{*this, {Point{}}, Version::guarded()}.access(id);
    if (op.code == Opcode::read && has_storage(source[id].operands[0])) {
      return storage_of(source[id].operands[0]).load(*this, {Point{}});
    }
    if (op.code == Opcode::print && op.get<Text>().scope == Scope::group) {
      std::get<Text>(op.attribute).scope = Scope::item;
      if_then(add(Opcode::eq, {item_number(), index_constant(0)}), [&] { add(std::move(op)); });
      return no_id;
    }
    return keep(id, std::move(op));
  }

  void rewrite_region(const Region& region) override {
    Expansion::rewrite_region(region);
    // A group's local memory must outlive the stores that read it.
    if (&region == &source.body && running_drain_ != no_id)
      queues_.expander_of(running_drain_).wait_for_stores(0);
  }

  /// Says whether the operation is one.
  bool expand_pipeline_step(Id id) {
    const Op& op = source[id];
    switch (op.code) {
      case Opcode::copy:
        source[op.operands[0]].code == Opcode::argument ? drain(id) : queues_.copy(op);
        return true;
      case Opcode::wait_copy: queues_.wait(op); return true;
      case Opcode::release_copy: queues_.release(op); return true;
      case Opcode::wait_products:
        matrix_accumulators_.at(op.operands[0])
            ->family->wait(*this, storage_of(op.operands[0]).array);
        return true;
      case Opcode::on_subgroups:
        if_then(is_among(op.get<Subgroups>()), [&] { rewrite_region(op.regions[0]); });
        return true;
      case Opcode::producer: {
        const Op& first_wait = *std::ranges::find(source.ops, Opcode::wait_copy, &Op::code);
        queues_.expander_of(first_wait.operands[0]).produce([&] { rewrite_region(op.regions[0]); });
        return true;
      }
      case Opcode::write:
        if (!source[op.operands[0]].get<Placement>().drain) return false;
        drain_write_ = id;
        return true;
      default: return false;
    }
  }

  void drain(Id copy) {
    const Statement& write = statements_.at(drain_write_);
    CopyExpander& engine = queues_.expander_of(write.destination);
    expand_drain(*this, engine, write, source[copy]);
    // The last boxes may leave during the next tile, unless something else needs their bytes.
    const auto shares_pool = [&](const Op& other) {
      return other.code == Opcode::variable && &other != &source[write.destination] &&
             other.get<Placement>().pool == source[write.destination].get<Placement>().pool;
    };
    const auto is_drain = [](const Op& op) {
      return op.code == Opcode::variable && op.get<Placement>().drain;
    };
    if (source.most_groups > 0 && std::ranges::none_of(source.ops, shares_pool) &&
        std::ranges::count_if(source.ops, is_drain) == 1) {
      running_drain_ = write.destination;
    } else {
      engine.wait_for_stores(0);
    }
  }

  Id is_among(Subgroups subgroups) {
    const std::int64_t all = items_per_group(source) / subgroups.size;
    if (subgroups.count == all) return constant(true);
    const Id own = uniform_digit(subgroups.size, all).emit(*this);
    return both(add(Opcode::ge, {own, index_constant(subgroups.first)}),
                add(Opcode::lt, {own, index_constant(subgroups.first + subgroups.count)}));
  }

  /// Fences plain writes to local memory, so that asynchronous products and copies see them.
  void publish(Id variable) {
    if (variable == no_id || !swizzled_pools_.contains(source[variable].get<Placement>().pool))
      return;
    for (const target::Extension* extension : extensions_) {
      if (extension->publish_local_writes != nullptr) extension->publish_local_writes(*this);
    }
  }

  void expand(const Statement& statement) {
    const Op& root = source[statement.root];
    if (root.code == Opcode::write && !has_storage(statement.destination)) {
      write(mapped(statement.destination),
            Elements{*this, {Point{}}, Version::guarded()}.of(root.operands[1]));
      return;
    }
    if (uses_matrix_unit(statement)) {
      expand_matrix_product(*this, statement);
      return;
    }
    for (const target::Extension* extension : extensions_) {
      if (extension->expand_statement != nullptr && extension->expand_statement(*this, statement))
        return;
    }
    switch (source[statement.work].code) {
      case Opcode::matmul: expand_product(*this, statement); break;
      case Opcode::convert_layout: expand_conversion(*this, statement); break;
      case Opcode::reduce: expand_reduction(*this, statement); break;
      case Opcode::scan: expand_scan(*this, statement); break;
      default: expand_elementwise(statement); break;
    }
  }

  /// Only an innermost loop is split at a border. So where a CPU's rows have just two or three
  /// vectors, this spells those out, and says so.
  bool for_each_of_short_rows(const Statement& statement,
                              const std::function<void(const Points&)>& body) {
    const layout::Layout& layout = *source[statement.root].layout;
    const std::vector<layout::Digit>& digits = layout.digits();
    if (!features.has_masked_moves || layout.item_count() > 1 || digits.size() < 3) return false;
    const layout::Digit row = digits.end()[-2];
    if (row.axis != layout.vector_axis() || row.extent > 3) return false;
    const auto counts_rows = [&](const layout::Digit& digit) { return digit != row; };
    for_each_step(layout, Point(statement.shape.size()), counts_rows, [&](Point point) {
      for (std::int64_t vector = 0; vector < row.extent; ++vector, point[row.axis] += row.stride)
        body(points_at(layout, point));
    });
    return true;
  }

  void expand_elementwise(const Statement& statement) {
    const Op& root = source[statement.root];
    const TileStorage* storage =
        root.code == Opcode::write ? &storage_of(statement.destination) : nullptr;
    if (storage != nullptr && source[statement.destination].get<Placement>().rotates()) {
      write(storage->buffer, add(Opcode::bit_xor, {read(storage->buffer), index_constant(1)}));
    }
    const std::optional<Transposition> transposition = find_transposition(*this, statement);
    prefetch_later_columns(*this, statement);
    const Id next_store = find_store_to_prefetch(*this, statement);
    const auto perform = [&](Points points, const Version& version) {
      if (next_store != no_id) prefetch_element(*this, source[next_store], points.front());
      Elements elements{*this, points, version};
      if (storage == nullptr) {
        elements.access(statement.root);
        return;
      }
      if (root.has<Slice>()) {
        for (Point& point : points) point = through_slice(root.get<Slice>(), point);
      }
      storage->store(*this, points, elements.of(root.operands[1]));
    };

    // Copies in registers must all be kept up; anything else happens once.
    const bool keeps_copies = storage != nullptr && storage->layout.item_count() > 1;
    if_then(keeps_copies ? constant(true) : is_owner(*root.layout), [&] {
      with_interior_version(*this, statement, [&](const Version& version) {
        const auto by_rows = [&] {
          const bool is_packed = !version.packed_accesses.empty();
          if (is_packed && store_pixels(*this, statement, version)) return;
          if (transposition && !is_packed) {
            expand_transposition(*this, statement, *transposition, version);
            return;
          }
          const std::int64_t copies = count_copies(statement, version.is_interior);
          const bool is_unrolled = copies > 1 && copies == count_copies_in_loop(statement);
          const bool needs_hints = !is_unrolled && !is_cheap_move(source, statement);
          const Version walk = version.with_rows_at_once(needs_hints ? 1 : 0);
          const auto at = [&](const Points& points) { perform(points, walk); };
          if (!version.is_interior && copies == 1 && for_each_of_short_rows(statement, at)) return;
          for_each_vector(*root.layout, statement.shape, at, copies);
        };
        if (version.is_interior && !version.guards_rows &&
            gains_from_flattening(*this, statement)) {
          const Id is_flat = has_adjacent_rows(*this, statement);
          const auto flat = [&] { expand_flat(*this, statement); };
          is_true(is_flat) ? flat() : if_else(is_flat, flat, by_rows);
        } else {
          by_rows();
        }
      });
    });
  }

  std::unordered_map<Id, Statement> statements_;
  std::map<Id, const target::MatrixInstruction*> matrix_accumulators_;
  std::set<int> swizzled_pools_;
  std::vector<const target::Extension*> extensions_ = target::extensions_of(target);
  Queues queues_{*this};
  Id drain_write_ = no_id;    ///< The latest, which is expanded with its `copy`.
  Id running_drain_ = no_id;  ///< One whose stores go on into the next tile.
};

}  // namespace

Function expand_statements(const Function& function, const Target& target) {
  return Expander{function, target}.run(Stage::expanded);
}

}  // namespace tw::passes
