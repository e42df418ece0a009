
#include <algorithm>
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

class Merger : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite_region(const Region& region) override {
    const std::size_t outer = in_scope_.size();
    Rewriter::rewrite_region(region);
    for (; in_scope_.size() > outer; in_scope_.pop_back()) known_.erase(in_scope_.back());
  }

  Id rewrite(Id id, Op op) override {
    const bool reads = op.effect() == Effect::reads;
    if (op.effect() != Effect::none && !reads) return keep(id, std::move(op));

    // The duplicate that this may leave behind is dead code.
    const Id copy = add(std::move(op));
    original_.resize(function().ops.size());
    original_[copy] = id;
    if (const auto earlier = known_.find(copy); earlier != known_.end()) {
      if (!reads || is_unchanged(original_[*earlier], id)) return *earlier;
      known_.erase(earlier);
    }
    known_.insert(copy);
    in_scope_.push_back(copy);
    return copy;
  }

  [[nodiscard]] bool is_unchanged(Id earlier, Id later) const {
    return nesting_.parent(earlier) == nesting_.parent(later) &&
           !writes_.any(source[later].operands[0], earlier, later);
  }

  Nesting nesting_{source};
  Writes writes_{source};
  std::unordered_set<Id, ByMeaning, ByMeaning> known_{0, ByMeaning{&function()},
                                                      ByMeaning{&function()}};
  std::vector<Id> in_scope_;
  std::vector<Id> original_;
};

}  // namespace

Function merge_common_subexpressions(const Function& function, const Target& /*target*/) {
  return Merger{function}.run();
}

}  // namespace tw::passes
