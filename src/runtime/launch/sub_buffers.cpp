#include "runtime/launch/sub_buffers.hpp"

#include <algorithm>

#include "runtime/handles.hpp"
#include "support/types.hpp"

namespace tw::runtime {
namespace {

const Allocation* allocation_of(const Argument& argument) {
  const auto* tensor = std::get_if<Tensor>(&argument.value());
  return tensor != nullptr ? Access::state(*tensor).allocation.get() : nullptr;
}

/// Whether two of the arguments are different memories within `whole` that overlap.
bool has_clash(std::span<const Argument> arguments, const Memory::Range& whole) {
  return std::ranges::any_of(arguments, [&](const Argument& first) {
    const Allocation* a = allocation_of(first);
    if (a == nullptr || !a->whole || !overlap(a->range, whole)) return false;
    return std::ranges::any_of(arguments, [&](const Argument& second) {
      const Allocation* b = allocation_of(second);
      return b != nullptr && b != a && overlap(a->range, b->range);
    });
  });
}

}  // namespace

std::vector<Argument> without_sub_buffers(std::span<const Argument> arguments) {
  std::vector<Argument> replaced;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const Allocation* part = allocation_of(arguments[position]);
    if (part == nullptr || !part->whole) continue;
    const auto& tensor = std::get<Tensor>(arguments[position].value());
    if (tensor.format() != TensorFormat{} || !has_clash(arguments, part->whole->range)) continue;

    const auto skipped = static_cast<std::int64_t>((part->range.begin - part->whole->range.begin) /
                                                   size_of(tensor.type()));
    if (replaced.empty()) replaced.assign(arguments.begin(), arguments.end());
    replaced[position] = Access::make_tensor(
        view_of(part->whole, tensor.type(),
                {tensor.shape(), tensor.strides(), tensor.offset() + skipped}, {}));
  }
  return replaced;
}

}  // namespace tw::runtime
