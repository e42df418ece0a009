#include "runtime/launch/sub_buffers.hpp"

#include <algorithm>

#include "runtime/handles.hpp"
#include "runtime/launch/checked_launch.hpp"
#include "support/diagnostics.hpp"
#include "support/packing.hpp"
#include "support/types.hpp"

namespace tw::runtime {
namespace {

const Allocation* allocation_of(const Argument& argument) {
  const auto* tensor = std::get_if<Tensor>(&argument.value());
  return tensor != nullptr ? Internals::state(*tensor).allocation.get() : nullptr;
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

std::size_t align_for_sub_buffer(const DeviceState& device, std::size_t bytes) {
  const std::size_t alignment = device.info().part_alignment;
  return (bytes + alignment - 1) / alignment * alignment;
}

bool has_aliased_sub_buffer(const Operands& operands) {
  return std::ranges::any_of(operands.aliases, [&](const Alias& alias) {
    const Allocation* a = operands.values[alias.positions[0]].tensor->allocation.get();
    const Allocation* b = operands.values[alias.positions[1]].tensor->allocation.get();
    return a != b && (a->whole || b->whole);
  });
}

std::vector<Argument> bind_to_parents(std::span<const Argument> arguments) {
  std::vector<Argument> replaced(arguments.begin(), arguments.end());
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const Allocation* part = allocation_of(arguments[position]);
    if (part == nullptr || !part->whole) continue;
    const auto& tensor = std::get<Tensor>(arguments[position].value());
    if (tensor.format() != TensorFormat{} || !has_clash(arguments, part->whole->range)) continue;

    const auto skipped = static_cast<std::int64_t>((part->range.begin - part->whole->range.begin) /
                                                   size_of(tensor.type()));
    const abi::TensorArgument& view = Internals::state(tensor).view;
    replaced[position] = Internals::make_tensor(
        view_of(part->whole, view.element, {view.shape, view.strides, view.offset + skipped}, {}));
  }
  return replaced;
}

void check_sub_buffers(const ir::Signature& signature, const Operands& operands,
                       SourceLocation location) {
  const auto has_layout_in_sub_buffer = [](const TensorState& tensor) {
    return tensor.allocation->whole && tensor.view.format != TensorFormat{};
  };
  const std::vector<ir::Argument>& declared = signature.arguments;
  for (const Alias& alias : operands.aliases) {
    const auto [a, b] = alias.positions;
    if (!declared[a].written && !declared[b].written) continue;
    const TensorState& first = *operands.values[a].tensor;
    const TensorState& second = *operands.values[b].tensor;
    const Memory::Range& x = first.allocation->range;
    const Memory::Range& y = second.allocation->range;
    if ((x.begin == y.begin && x.end == y.end) ||
        (!has_layout_in_sub_buffer(first) && !has_layout_in_sub_buffer(second)))
      continue;
    fail(location,
         R"(OpenCL cannot write "{}" or "{}" in a kernel that has both: one has a layout in a )"
         "sub-buffer that overlaps the other's memory. Adopt the other as a sub-buffer too",
         declared[a].name, declared[b].name);
  }
}

std::optional<TensorState> Neighbours::move_beside(const TensorState& tensor,
                                                   const Memory::Range& scratch,
                                                   std::string_view name, SourceLocation location) {
  const abi::TensorArgument& view = tensor.view;
  const Memory::Range& whole = tensor.allocation->range;
  if (element_count(view.shape) == 0 || !overlap(whole, scratch)) return {};

  const Memory::Range elements = range_of(tensor);
  const bool is_before = elements.end <= scratch.begin;
  const std::size_t skipped =
      is_before ? 0 : align_for_sub_buffer(*tensor.allocation->device, scratch.end - whole.begin);
  if (is_image(view.format) || elements.begin < whole.begin + skipped) {
    fail(location,
         "argument \"{}\" overlaps the scratch memory, which must lie wholly before or after {}",
         name, is_image(view.format) ? "the buffer of an image" : "its elements");
  }
  const std::size_t begin = whole.begin + skipped;
  const std::size_t end = is_before ? scratch.begin : whole.end;
  std::shared_ptr<const Allocation>& part = parts_[{begin, end}];
  if (!part) {
    part = std::make_shared<const Allocation>(*tensor.allocation->device,
                                              tensor.allocation->memory->part(skipped, end - begin),
                                              end - begin);
  }
  const auto offset = view.offset - static_cast<std::int64_t>(skipped / size_of(view.element));
  return view_of(part, view.element, {view.shape, view.strides, offset}, view.format);
}

}  // namespace tw::runtime
