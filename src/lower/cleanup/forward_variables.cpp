#include <map>
#include <set>

#include "analysis/nesting.hpp"
#include "analysis/writes.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

/// Each value of a forwarded variable may need storage of its own.
constexpr std::size_t max_tiles_for_a_variable = 3;

/// A variable that carries a value round a loop or out of a branch keeps all its reads, so that a
/// product can still accumulate in it.
class Forwarder : public Rewriter {
 public:
  explicit Forwarder(const Function& from) : Rewriter{from} {
    std::map<Id, Id> last_writes;
    std::map<Id, std::set<Id>> sources;
    from.walk([&](Id id) {
      const Op& op = from[id];
      for (const Id variable : written_by(from, op)) last_writes[variable] = id;
      if (op.code == Opcode::raw) kept_.insert(op.operands.begin(), op.operands.end());
      if (op.code != Opcode::read) return;
      const auto write = last_writes.find(op.operands[0]);
      if (write != last_writes.end() && is_only_source(write->second, id)) {
        values_[id] = from[write->second].operands[1];
        std::set<Id>& seen = sources[op.operands[0]];
        seen.insert(write->second);
        if (op.type.is_tile() && seen.size() > max_tiles_for_a_variable)
          kept_.insert(op.operands[0]);
      } else {
        kept_.insert(op.operands[0]);
      }
    });
  }

 private:
  /// No write stands between the two.
  [[nodiscard]] bool is_only_source(Id write, Id read) const {
    const Op& op = source[write];
    if (op.code != Opcode::write || op.has<Slice>() || !nesting_.dominates(write, read))
      return false;
    // A uniform value in place of a group's tile would no longer be shared out.
    const Type& variable = source.type(op.operands[0]);
    if (variable.rank() > 0 && source.type(op.operands[1]).scope != variable.scope) return false;
    const Id loop = nesting_.loop_between(write, read);
    return loop == no_id || !writes_.any(op.operands[0], loop, nesting_.last(loop));
  }

  Id rewrite(Id id, Op op) override {
    const bool touches_variable = op.code == Opcode::read || op.code == Opcode::write;
    if (!touches_variable || kept_.contains(source[id].operands[0])) return keep(id, std::move(op));
    if (op.code == Opcode::write) return no_id;
    const Id value = broadcast(mapped(values_.at(id)), op.type.shape);
    return (*this)[value].name.empty() ? named(value, (*this)[op.operands[0]].name) : value;
  }

  Nesting nesting_{source};
  Writes writes_{source};
  std::map<Id, Id> values_;  ///< By read.
  std::set<Id> kept_;
};

}  // namespace

Function forward_variables(const Function& function, const Target& /*target*/) {
  return Forwarder{function}.run();
}

}  // namespace tw::passes
