#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

class Splitter : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (op.code != Opcode::argmin && op.code != Opcode::argmax) return keep(id, std::move(op));
    const Id tile = op.operands[0];
    const Shape shape = type(tile).shape;
    const int axis = op.axis();

    const Opcode combiner = op.code == Opcode::argmin ? Opcode::min : Opcode::max;
    const Id best = add(Opcode::reduce, {tile}, Reduction{combiner, axis});
    const Id is_best = add(Opcode::eq, {tile, broadcast(best, shape)});
    const Id position = add(Opcode::iota, {}, Axis{axis}, Type::value(index, shape));
    const Id extent = index_constant(shape[axis]);
    const Id candidates = add(Opcode::select, {is_best, position, extent});
    const Id first = add(Opcode::reduce, {candidates}, Reduction{Opcode::min, axis});
    // In a line of NaN nothing equals the best.
    return add(Opcode::select, {add(Opcode::eq, {first, extent}), index_constant(0), first});
  }
};

}  // namespace

Function split_arg_reductions(const Function& function, const Target& /*target*/) {
  return Splitter{function}.run();
}

}  // namespace tw::passes
