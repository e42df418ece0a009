#include <algorithm>

#include "analysis/products.hpp"
#include "analysis/windows.hpp"
#include "ir/combiner.hpp"
#include "lower/passes.hpp"
#include "lower/rewriter.hpp"

namespace tw::passes {
namespace {

/// A shorter sum does not repay adding up the lanes of each result.
constexpr std::int64_t shortest_streamed_sum = 32;

class VectorProductStreamer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id, Op op) override {
    if (!suits(source[id])) return keep(id, std::move(op));
    const bool is_row = op.type.shape[0] == 1;
    const Id matrix = cast(op.operands[is_row ? 1 : 0], op.type.element);
    const Id vector = add(Opcode::transpose, {cast(op.operands[is_row ? 0 : 1], op.type.element)},
                          Permutation{{1, 0}});
    const Id terms = add(Opcode::mul, {broadcast(vector, type(matrix).shape), matrix});
    const Id sums = add(Opcode::reduce, {terms}, Reduction{Opcode::add, is_row ? 0 : 1});
    return add(Opcode::add, {op.operands[2], sums});
  }

  [[nodiscard]] bool suits(const Op& op) const {
    // Bytes have dot instructions, and overlapping windows are read where they lie already.
    return has_plain_arithmetic(op) && is_float(op.type.element) &&
           std::ranges::min(op.type.shape) == 1 &&
           source.type(op.operands[0]).shape[1] >= shortest_streamed_sum &&
           !find_windows(source, op.operands[0]);
  }
};

}  // namespace

Function stream_vector_products(Function function, const Target& target) {
  if (target.kind != Target::Kind::cpu || !has_product(function) || items_per_group(function) > 1)
    return function;
  return VectorProductStreamer{function}.run();
}

}  // namespace tw::passes
