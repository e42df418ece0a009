#include <algorithm>
#include <memory_resource>
#include <unordered_set>

#include "analysis/nesting.hpp"
#include "analysis/writes.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

/// Hashes and compares operations by what they compute.
struct ByMeaning {
  const Function* function;

  std::size_t operator()(Id id) const {
    const Op& op = (*function)[id];
    auto hash = static_cast<std::size_t>(op.code);
    const auto mix = [&](auto number) {
      hash = hash * 1'000'003 + static_cast<std::size_t>(number);
    };
    std::ranges::for_each(op.operands, mix);
    std::ranges::for_each(op.type.shape, mix);
    if (op.has<Axis>()) mix(op.axis());
    if (op.has<Component>()) mix(op.component());
    mix(op.type.element);
    if (op.has<Slice>()) std::ranges::for_each(op.get<Slice>().start, mix);
    if (op.has<Constant>()) std::ranges::for_each(op.get<Constant>().values, mix, &Scalar::bits);
    return hash;
  }

  bool operator()(Id first, Id second) const {
    const Op& a = (*function)[first];
    const Op& b = (*function)[second];
    return a.code == b.code && a.operands == b.operands && a.type == b.type &&
           a.attribute == b.attribute;
  }
};

/// Makes the users of a repeated operation use its first occurrence. The repeat is left dead.
class Merger {
 public:
  explicit Merger(Function& function) : function_{function}, replacements_(function.ops.size()) {}

  void merge(const Region& region) {
    const std::size_t outer = in_scope_.size();
    for (const Id id : region) {
      for (Id& operand : function_[id].operands) operand = replacements_[operand];
      replacements_[id] = first_occurrence(id);
      for (const Region& inner : function_[id].regions) merge(inner);
    }
    for (; in_scope_.size() > outer; in_scope_.pop_back()) known_.erase(in_scope_.back());
  }

 private:
  Id first_occurrence(Id id) {
    const Effect effect = function_[id].effect();
    if (effect != Effect::none && effect != Effect::reads) return id;
    if (const auto earlier = known_.find(id); earlier != known_.end()) {
      if (effect == Effect::none || is_unchanged(*earlier, id)) return *earlier;
      known_.erase(earlier);
    }
    known_.insert(id);
    in_scope_.push_back(id);
    return id;
  }

  [[nodiscard]] bool is_unchanged(Id earlier, Id later) const {
    return nesting_.parent(earlier) == nesting_.parent(later) &&
           !writes_.any(function_[later].operands[0], earlier, later);
  }

  Function& function_;
  Nesting nesting_{function_};
  Writes writes_{function_};
  std::pmr::unsynchronized_pool_resource nodes_;
  std::pmr::unordered_set<Id, ByMeaning, ByMeaning> known_{0, ByMeaning{&function_},
                                                           ByMeaning{&function_}, &nodes_};
  std::vector<Id> in_scope_;
  std::vector<Id> replacements_;
};

}  // namespace

Function merge_common_subexpressions(Function function, const Target& /*target*/) {
  Merger{function}.merge(function.body);
  return function;
}

}  // namespace tw::passes
