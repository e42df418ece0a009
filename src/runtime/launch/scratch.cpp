#include "runtime/launch/scratch.hpp"

#include <algorithm>

#include "runtime/handles.hpp"
#include "support/diagnostics.hpp"
#include "support/packing.hpp"
#include "support/types.hpp"

namespace tw::runtime {
namespace {

std::size_t aligned_size(const DeviceState& device, std::size_t bytes) {
  const std::size_t alignment = device.info().part_alignment;
  return (bytes + alignment - 1) / alignment * alignment;
}

}  // namespace

Scratch::Scratch(const Tensor& host, SourceLocation location)
    : device_{Access::device(host)}, host_{host} {
  if (has_texels(host.format()) || host.strides() != dense_strides(host.shape()) ||
      Access::state(host).allocation->access != AccessMode::read_write) {
    fail(location, "scratch memory must be a dense buffer without texels, to read and to write");
  }
  const std::size_t first = host.offset() * size_of(host.type());
  if (first != aligned_size(device_, first)) {
    fail(location, "scratch memory must start at a multiple of {} bytes on {}, not at {}",
         device_.info().part_alignment, device_.info().name, first);
  }
}

std::size_t Scratch::total(const DeviceState& device, std::span<const std::size_t> sizes) {
  std::size_t sum = 0;
  for (const std::size_t bytes : sizes) sum += aligned_size(device, bytes);
  return sum;
}

const std::vector<std::shared_ptr<const Allocation>>& Scratch::provide(
    std::span<const std::size_t> sizes, SourceLocation location) {
  const auto is_enough = [](const auto& buffer, std::size_t bytes) {
    return buffer->bytes >= bytes;
  };
  if (std::ranges::equal(buffers_, sizes, is_enough)) return buffers_;
  contents_.clear();
  if (host_) {
    divide_host_memory(sizes, location);
    return buffers_;
  }
  for (std::size_t number = 0; number < sizes.size(); ++number) {
    if (number < buffers_.size() && is_enough(buffers_[number], sizes[number])) continue;
    const Shape shape{static_cast<std::int64_t>(sizes[number])};
    auto buffer = allocate(device_, u8, shape, {}, location).allocation;
    buffers_.resize(std::max(buffers_.size(), number + 1));
    buffers_[number] = std::move(buffer);
  }
  buffers_.resize(sizes.size());
  return buffers_;
}

std::optional<Tensor> Scratch::set_apart(const Tensor& tensor, std::string_view name,
                                         SourceLocation location) {
  if (!host_ || tensor.element_count() == 0) return {};
  const TensorState& state = Access::state(tensor);
  const Memory::Range& whole = state.allocation->range;
  Memory::Range used = buffers_.front()->range;
  used.end = buffers_.back()->range.end;
  if (!overlap(whole, used)) return {};

  const Memory::Range elements = range_of(state);
  const bool is_before = elements.end <= used.begin;
  const std::size_t skipped = is_before ? 0 : aligned_size(device_, used.end - whole.begin);
  if (is_image(tensor.format()) || elements.begin < whole.begin + skipped) {
    fail(location,
         "argument \"{}\" overlaps the scratch memory, which must lie wholly before or after {}",
         name, is_image(tensor.format()) ? "the buffer of an image" : "its elements");
  }
  const std::size_t begin = whole.begin + skipped;
  const std::size_t end = is_before ? used.begin : whole.end;
  std::shared_ptr<const Allocation>& part = neighbours_[{begin, end}];
  if (!part) {
    part = std::make_shared<const Allocation>(
        device_, state.allocation->memory->part(skipped, end - begin), end - begin);
  }
  const auto offset = tensor.offset() - static_cast<std::int64_t>(skipped / size_of(tensor.type()));
  return Access::make_tensor(
      view_of(part, tensor.type(), {tensor.shape(), tensor.strides(), offset}, tensor.format()));
}

void Scratch::divide_host_memory(std::span<const std::size_t> sizes, SourceLocation location) {
  const std::size_t has = host_->element_count() * size_of(host_->type());
  if (const std::size_t needed = total(device_, sizes); needed > has) {
    fail(location, "this launch needs {} bytes of scratch memory, but it was given {}", needed,
         has);
  }
  const std::shared_ptr<const Allocation>& whole = Access::state(*host_).allocation;
  std::size_t offset = host_->offset() * size_of(host_->type());
  buffers_.clear();
  neighbours_.clear();
  for (const std::size_t size : sizes) {
    const std::size_t bytes = aligned_size(device_, size);
    buffers_.push_back(std::make_shared<const Allocation>(
        device_, whole->memory->part(offset, bytes), bytes, whole));
    offset += bytes;
  }
}

}  // namespace tw::runtime
