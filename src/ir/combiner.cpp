#include "ir/combiner.hpp"

#include <limits>
#include <span>

namespace tw::ir {

std::vector<const CombinerRegion*> combiner_regions(const Op& op) {
  if (const CombinerRegion* region = combiner_region(op)) return {region};
  if (op.code != Opcode::matmul || has_plain_arithmetic(op)) return {};
  const auto& [sum, product] = *op.get<Product>().semiring;
  return {sum.get(), product.get()};
}

Id inline_region(Builder& builder, const CombinerRegion& region, std::vector<Id> arguments) {
  std::vector<Id> values = std::move(arguments);
  for (Op op : std::span{region.function.ops}.subspan(values.size())) {
    for (Id& operand : op.operands) operand = values[operand];
    values.push_back(builder.add(std::move(op)));
  }
  return values[region.result];
}

std::optional<Opcode> combiner_of(Atomic atomic) {
  constexpr std::array codes{Opcode::add,     Opcode::min,    Opcode::max,
                             Opcode::bit_and, Opcode::bit_or, Opcode::bit_xor};
  if (atomic >= Atomic::exchange) return {};
  return codes.at(static_cast<std::size_t>(atomic));
}

std::optional<Scalar> identity_of(Opcode code, DataType element, std::int64_t index_bytes) {
  switch (code) {
    case Opcode::add:
    case Opcode::bit_or:
    case Opcode::bit_xor: return convert(0, element);
    case Opcode::mul: return convert(1, element);
    case Opcode::bit_and: return convert(-1, element);
    case Opcode::min:
    case Opcode::max: break;
    default: return std::nullopt;
  }
  // min and max ignore a NaN, and a line of nothing else must give one.
  if (is_float(element)) return convert(std::numeric_limits<float>::quiet_NaN(), element);
  const DataType held = element == index ? signed_of_size(index_bytes) : element;
  return convert(code == Opcode::min ? highest_of(held) : lowest_of(held), element);
}

}  // namespace tw::ir
