#include <numeric>

#include "tilewright/operations.hpp"
#include "writer/emitter.hpp"

namespace tw {

using namespace writer;

Value broadcast(const Operand& x, const Shape& shape) {
  const Emitter emit{"broadcast", {x}};
  return emit.value(emit.builder().broadcast(emit.use(x), shape));
}

Value reshape(const Operand& x, const Shape& shape) {
  const Emitter emit{"reshape", {x}};
  return emit.value(emit.reshape(emit.use(x), shape));
}

Value transpose(const Operand& x) {
  const Emitter emit{"transpose", {x}};
  const Id tile = emit.use(x);
  std::vector<int> order(emit.shape(tile).size());
  if (order.size() < 2) {
    emit.refuse("it takes a tile of two axes or more, not {}", to_string(emit.shape(tile)));
  }
  std::iota(order.begin(), order.end(), 0);
  std::iter_swap(order.end() - 2, order.end() - 1);
  return emit.value(emit.builder().add(Opcode::transpose, {tile}, ir::Permutation{order}));
}

Value transpose(const Operand& x, const std::vector<int>& order) {
  const Emitter emit{"transpose", {x}};
  const Id tile = emit.use(x);
  ir::Permutation permutation{order};
  for (int& axis : permutation.order) axis = emit.axis(axis, rank_of(emit.shape(tile)));
  if (order.empty() && emit.shape(tile).empty()) return emit.value(tile);
  return emit.value(emit.builder().add(Opcode::transpose, {tile}, std::move(permutation)));
}

Value gather(const Operand& x, const Coords& indices) {
  const Emitter emit{"gather", {x}};
  const Id tile = emit.use(x);
  if (indices.size() != emit.shape(tile).size()) {
    emit.refuse("a tile of shape {} takes one index per axis, not {}", to_string(emit.shape(tile)),
                indices.size());
  }
  if (indices.empty()) return emit.value(tile);

  std::vector<Id> operands;
  for (const Operand& at : indices) operands.push_back(emit.use_as_index(at, "an index"));
  const Shape shape = emit.common_shape(operands);
  for (Id& id : operands) id = emit.fit(id, shape, "an index");
  operands.insert(operands.begin(), tile);
  return emit.value(emit.builder().add(Opcode::gather, std::move(operands)));
}

}  // namespace tw
