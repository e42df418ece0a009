// A store from registers becomes a write to a drain and a copy from there. The engine then moves
// the tile while the subgroups go on, and none of them waits for another.
#include <fmt/format.h>

#include <map>

#include "analysis/nesting.hpp"
#include "layout/arrangements.hpp"
#include "layout/boxes.hpp"
#include "lower/notes.hpp"
#include "lower/passes.hpp"
#include "lower/pipeline/streams.hpp"

namespace tw::passes {
namespace {

constexpr std::int64_t longest_line_bytes = 128;
/// Two of these for each of eight subgroups fill what four stages of the largest product leave.
constexpr std::int64_t box_bytes = 2048;

class StoreCopier : public Rewriter {
 public:
  StoreCopier(const Function& from, const Target& target, const target::CopyEngine& engine)
      : Rewriter{from},
        engine_{engine},
        local_bytes_{target.local_memory_bytes},
        planner_{from, writes_, target} {
    from.walk([&](Id id) {
      const Op& op = from[id];
      for (const Id operand : op.operands) {
        if (from.type(operand).kind == Type::Kind::memory && op.category() != Category::source)
          ++accesses_[alias_class(from, operand)];
      }
    });
  }

 private:
  Id rewrite(Id id, Op op) override {
    const std::optional<Shape> box = op.code == Opcode::store ? find_box(id) : std::nullopt;
    if (!box) return keep(id, std::move(op));
    const std::string_view obstacle = is_alone(id) ? planner_.find_store_obstacle(id, *box, engine_)
                                                   : "it is not the only access to its tensor";
    add_note(function().notes,
             describe_access(source, source[id],
                             obstacle.empty()
                                 ? fmt::format("is copied by {}", engine_.name)
                                 : fmt::format("is not copied by {}: {}", engine_.name, obstacle)));
    if (!obstacle.empty()) return keep(id, std::move(op));

    const Type tile = type(op.operands[operand::value]);
    const Id drain = variable(
        Type::value(tile.element, tile.shape, Scope::group), "drain",
        {.space = Space::local, .buffers = count_buffers(op), .drain = Drain{&engine_, *box}});
    function()[drain].layout = std::make_shared<layout::Layout>(layout::swizzled(
        {element_count(*box) / box->back(), box->back()}, 1, bytes_of(source, tile.element)));
    const Id fill = write(drain, op.operands[operand::value]);
    function()[fill].layout = op.layout;
    op.code = Opcode::copy;
    op.operands[operand::value] = read(drain);
    return add(std::move(op));
  }

  /// For a store to a tensor, if that can leave in swizzled boxes.
  [[nodiscard]] std::optional<Shape> find_box(Id id) const {
    const Op& store = source[id];
    const Id value = store.operands[operand::value];
    const std::int64_t bytes = bytes_of(source, source.type(value).element);
    if (source[store.operands[operand::memory]].code != Opcode::argument ||
        source.type(value).shape != store.get<Access>().shape || source.type(value).rank() < 2 ||
        store.get<Access>().scope != Scope::group || source.type(value).element == boolean ||
        bytes > 4)
      return {};
    const std::optional<Shape> box = layout::find_box(
        *store.layout, source.type(value).shape, {longest_line_bytes / bytes, box_bytes / bytes});
    if (!box || !can_swizzle(element_count(*box) / box->back(), box->back() * bytes)) return {};
    // In a small local memory, the stages need it more.
    const std::int64_t all = count_buffers(store) * element_count(*box) * bytes;
    return all <= local_bytes_ / 3 ? box : std::nullopt;
  }

  [[nodiscard]] static int count_buffers(const Op& store) {
    return 2 * static_cast<int>(store.layout->count(layout::Level::subgroup));
  }

  /// A copy is not ordered against any other access to its tensor, nor against its own repeats.
  [[nodiscard]] bool is_alone(Id store) const {
    const Id loop = nesting_.enclosing_loop(store);
    return (loop == no_id || (source[loop].has<Loop>() && source[loop].get<Loop>().takes_tiles)) &&
           accesses_.at(alias_class(source, source[store].operands[operand::memory])) == 1;
  }

  const target::CopyEngine& engine_;
  std::int64_t local_bytes_;
  Nesting nesting_{source};
  Writes writes_{source};
  StreamPlanner planner_;
  std::map<Id, int> accesses_;  ///< By alias class.
};

}  // namespace

Function copy_stores(Function function, const Target& target) {
  // An engine may need a setup launch, which a store alone would not repay.
  for (const Op& op : function.ops) {
    if (op.code != Opcode::variable || !op.get<Placement>().queue) continue;
    const target::CopyEngine& engine = *op.get<Placement>().queue->engine;
    if (engine.stores) return StoreCopier{function, target, engine}.run();
  }
  return function;
}

}  // namespace tw::passes
