#include "lower/passes.hpp"
#include "lower/unrolling.hpp"

namespace tw::passes {

Function roll_texel_loops(Function function, const Target& target) {
  const std::int64_t most = target::features_of(target).most_unrolled_texels;
  const auto count_texels = [&](const Region& region) {
    return sum_unrolled(function, region, [](const Op& op) {
      return op.code == Opcode::load_texel || op.code == Opcode::store_texel ? 1 : 0;
    });
  };
  // A rolled loop moves the arrays that it indexes out of the registers, where a matrix
  // instruction in flight needs them.
  if (most == 0 || function.contains(Opcode::intrinsic) || count_texels(function.body) <= most)
    return function;
  for (Op& op : function.ops) {
    if (!op.has<Loop>() || count_texels(op.regions[0]) == 0) continue;
    std::get<Loop>(op.attribute).unroll = 1;
    std::get<Loop>(op.attribute).is_rolled = true;
  }
  return function;
}

}  // namespace tw::passes
