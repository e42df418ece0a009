#include <algorithm>

#include "ir/signature.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"
#include "target/carriers.hpp"

namespace tw::passes {
namespace {

class ScalarCarrier : public Rewriter {
 public:
  ScalarCarrier(const Function& from, const Target& target) : Rewriter{from}, target_{target} {}

 private:
  Id rewrite(Id id, Op op) override {
    if (op.code != Opcode::argument || !op.type.is_scalar()) return keep(id, std::move(op));
    const DataType declared = op.type.element;
    op.type.element = target::carrier_of(declared, target_);
    return cast(keep(id, std::move(op)), declared);
  }

  const Target& target_;
};

}  // namespace

Function carry_scalars(Function function, const Target& target) {
  const auto needs_carrier = [&](const ir::Argument& argument) {
    const DataType element = argument.type.element;
    return argument.type.is_scalar() && target::carrier_of(element, target) != element;
  };
  if (std::ranges::none_of(function.signature->arguments, needs_carrier)) return function;
  return ScalarCarrier{function, target}.run();
}

}  // namespace tw::passes
