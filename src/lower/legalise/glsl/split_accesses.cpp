#include <map>
#include <set>

#include "ir/signature.hpp"
#include "lower/legalise/glsl/passes.hpp"
#include "lower/rewriter.hpp"
#include "lower/vectors.hpp"

namespace tw::passes {
namespace {

class AccessSplitter : public Rewriter {
 public:
  explicit AccessSplitter(const Function& from) : Rewriter{from} {
    std::map<Id, std::int64_t> widths;
    from.walk([&](Id id) {
      const Op& op = from[id];
      if (op.code == Opcode::raw) of_scalars_.insert(op.operands.begin(), op.operands.end());
      if (!op.has<Flat>()) return;
      const Id memory = op.operands[0];
      const std::int64_t width = moved_width(from, op);
      if (!op.get<Flat>().aligned || widths.try_emplace(memory, width).first->second != width ||
          !can_be_vectors(from[memory], width)) {
        of_scalars_.insert(memory);
      }
    });
  }

 private:
  [[nodiscard]] bool can_be_vectors(const Op& memory, std::int64_t width) const {
    if (memory.code == Opcode::argument) {
      return width == uniform_components ||
             source.signature->arguments[memory.position()].space != AddressSpace::constant;
    }
    return element_count(memory.type.shape) % width == 0;
  }

  Id rewrite(Id id, Op op) override {
    if (!op.has<Flat>() || !of_scalars_.contains(source[id].operands[0]) ||
        moved_width(source, source[id]) == 1) {
      return keep(id, std::move(op));
    }
    return access_by_components(
        *this, op, [&](Id offset) { return load_flat(*this, op.operands[0], offset); },
        [&](Id offset, Id value) { store_flat(*this, op.operands[0], offset, value); });
  }

  /// An array in a uniform block has elements of 16 bytes.
  static constexpr int uniform_components = 4;

  std::set<Id> of_scalars_;
};

}  // namespace

Function split_accesses(const Function& function, const Target& /*target*/) {
  return AccessSplitter{function}.run();
}

}  // namespace tw::passes
