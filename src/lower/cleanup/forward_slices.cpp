#include <algorithm>
#include <map>
#include <set>

#include "analysis/nesting.hpp"
#include "analysis/slices.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

class SliceForwarder : public Rewriter {
 public:
  explicit SliceForwarder(const Function& from) : Rewriter{from} {
    from.walk([&](Id id) {
      const Op& op = from[id];
      for (std::size_t position = 0; position < op.operands.size(); ++position) {
        const Op& operand = from[op.operands[position]];
        if (operand.code == Opcode::variable && op.code != Opcode::read)
          note_write(op.operands[position], id);
        if (operand.code == Opcode::read) note_use(operand.operands[0], op.operands[position], id);
      }
    });
  }

  [[nodiscard]] bool forwards_any() const {
    return std::ranges::any_of(writes_,
                               [&](const auto& each) { return !kept_.contains(each.first); });
  }

 private:
  /// Each part must be written once, beside the variable's declaration.
  void note_write(Id variable, Id id) {
    if (kept_.contains(variable)) return;
    const Op& op = source[id];
    const auto is_apart = [&](Id earlier) { return write_apart(source, source[earlier], op); };
    if (!op.has<Slice>() || &nesting_.region_of(id) != &nesting_.region_of(variable) ||
        !std::ranges::all_of(writes_[variable], is_apart))
      kept_.insert(variable);
    writes_[variable].push_back(id);
  }

  void note_use(Id variable, Id read, Id user) {
    if (kept_.contains(variable)) return;
    const Op& op = source[user];
    const auto is_source = [&](Id write) {
      const Op& part = source[write];
      return write < read && part.attribute == op.attribute &&
             source.type(part.operands[1]) == op.type;
    };
    const auto write = std::ranges::find_if(writes_[variable], is_source);
    if (op.code != Opcode::slice || write == writes_[variable].end()) {
      kept_.insert(variable);
    } else {
      sources_[user] = *write;
    }
  }

  Id rewrite(Id id, Op op) override {
    const auto write = sources_.find(id);
    if (write == sources_.end() || kept_.contains(source[write->second].operands[0]))
      return keep(id, std::move(op));
    return mapped(source[write->second].operands[1]);
  }

  Nesting nesting_{source};
  std::map<Id, std::vector<Id>> writes_;  ///< By variable.
  std::map<Id, Id> sources_;              ///< By slice.
  std::set<Id> kept_;
};

/// A slice of what is computed element by element is computed from slices, if that lets a joined
/// tile fall away.
class SliceSinker : public Rewriter {
 public:
  explicit SliceSinker(const Function& from) : Rewriter{from}, is_of_parts_(from.ops.size()) {
    std::set<Id> joined;
    from.walk([&](Id id) {
      const Op& op = from[id];
      if (op.code == Opcode::write && op.has<Slice>()) joined.insert(op.operands[0]);
      const auto suits = [&](Id operand) {
        return is_of_parts_[operand] || from.type(operand).is_scalar();
      };
      is_of_parts_[id] = op.type.is_tile() &&
                         (op.code == Opcode::read ? joined.contains(op.operands[0])
                                                  : op.category() == Category::elementwise &&
                                                        std::ranges::all_of(op.operands, suits));
    });
  }

 private:
  Id rewrite(Id id, Op op) override {
    if (op.code != Opcode::slice || !is_of_parts_[source[id].operands[0]])
      return keep(id, std::move(op));
    std::map<Id, Id> known;
    return part_of(source[id].operands[0], op, known);
  }

  Id part_of(Id tile, const Op& slice, std::map<Id, Id>& known) {
    if (!is_of_parts_[tile]) return mapped(tile);
    if (known.contains(tile)) return known.at(tile);
    Op op = source[tile].code == Opcode::read ? slice : source[tile];
    op.type.element = source.type(tile).element;
    if (op.code == Opcode::slice) {
      op.operands = {mapped(tile)};
    } else {
      for (Id& operand : op.operands) operand = part_of(operand, slice, known);
    }
    return known[tile] = add(std::move(op));
  }

  std::vector<bool> is_of_parts_;
};

}  // namespace

Function forward_slices(Function function, const Target& target) {
  const auto writes_part = [](const Op& op) { return op.code == Opcode::write && op.has<Slice>(); };
  if (std::ranges::none_of(function.ops, writes_part)) return function;
  const Function sunk = remove_dead_code(SliceSinker{function}.run(), target);
  SliceForwarder forwarder{sunk};
  return forwarder.forwards_any() ? forwarder.run() : std::move(function);
}

}  // namespace tw::passes
