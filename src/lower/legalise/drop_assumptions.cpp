#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

class AssumptionDropper : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    return op.code == Opcode::assume ? op.operands[0] : keep(id, std::move(op));
  }
};

}  // namespace

Function drop_assumptions(const Function& function, const Target& /*target*/) {
  return AssumptionDropper{function}.run();
}

}  // namespace tw::passes
