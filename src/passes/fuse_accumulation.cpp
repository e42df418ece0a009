#include "passes/analysis/nesting.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace tw::passes {
namespace {

class Fuser : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (op.code == Opcode::add) {
      for (const int side : {1, 0}) {
        if (!is_bare_product(source[id].operands[side], id)) continue;
        Op product = (*this)[op.operands[side]];
        product.operands[2] = op.operands[1 - side];
        return add(std::move(product));
      }
    }
    return keep(id, std::move(op));
  }

  [[nodiscard]] bool is_bare_product(Id id, Id sum) const {
    if (source[id].code != Opcode::matmul || uses_[id] != 1) return false;
    const auto addend = splat_of(source[source[id].operands[2]]);
    return addend && addend->bits() == 0 && nesting_.parent(id) == nesting_.parent(sum);
  }

  std::vector<int> uses_ = count_uses(source);
  Nesting nesting_{source};
};

}  // namespace

Function fuse_accumulation(const Function& function, const Target& /*target*/) {
  return Fuser{function}.run();
}

}  // namespace tw::passes
