#include "runtime/launch/scratch.hpp"

#include <algorithm>

#include "runtime/handles.hpp"
#include "support/diagnostics.hpp"
#include "support/packing.hpp"
#include "support/types.hpp"

namespace tw::runtime {

Scratch::Scratch(const Tensor& host, SourceLocation location)
    : device_{Internals::device(host)}, host_{host} {
  if (Internals::state(host).allocation->is_placeholder) refuse_placeholder(location);
  if (has_texels(host.format()) || host.strides() != dense_strides(host.shape()) ||
      Internals::state(host).allocation->access != AccessMode::read_write) {
    fail(location, "scratch memory must be a dense buffer without texels, to read and to write");
  }
  const std::size_t first = Internals::state(host).view.offset * size_of(host.type());
  if (first != align_for_sub_buffer(device_, first)) {
    fail(location, "scratch memory must start at a multiple of {} bytes on {}, not at {}",
         device_.info().part_alignment, device_.info().name, first);
  }
}

std::size_t Scratch::total(const DeviceState& device, std::span<const std::size_t> sizes) {
  std::int64_t sum = 0;
  for (const std::size_t bytes : sizes)
    sum = multiply_add(1, static_cast<std::int64_t>(align_for_sub_buffer(device, bytes)), sum);
  return sum;
}

void Scratch::provide(std::span<const std::size_t> sizes, Buffers& provided,
                      SourceLocation location) {
  const std::scoped_lock lock{mutex_};
  host_ ? divide_host_memory(sizes, location) : grow(sizes, location);
  provided.assign(buffers_.begin(), buffers_.begin() + std::ssize(sizes));
}

std::optional<TensorState> Scratch::set_apart(const TensorState& tensor, const Buffers& buffers,
                                              std::string_view name, SourceLocation location) {
  Memory::Range used = buffers.front()->range;
  used.end = buffers.back()->range.end;
  const std::scoped_lock lock{mutex_};
  return neighbours_.move_beside(tensor, used, name, location);
}

// A prepared launch keeps a buffer that is replaced here.
void Scratch::grow(std::span<const std::size_t> sizes, SourceLocation location) {
  buffers_.resize(std::max(buffers_.size(), sizes.size()));
  for (std::size_t number = 0; number < sizes.size(); ++number) {
    if (buffers_[number] && buffers_[number]->bytes >= sizes[number]) continue;
    const Shape shape{static_cast<std::int64_t>(sizes[number])};
    buffers_[number] = allocate(device_, u8, shape, {}, location).allocation;
  }
}

void Scratch::divide_host_memory(std::span<const std::size_t> sizes, SourceLocation location) {
  const auto has_size = [&](const auto& buffer, std::size_t bytes) {
    return buffer->bytes == align_for_sub_buffer(device_, bytes);
  };
  if (std::ranges::equal(buffers_, sizes, has_size)) return;
  const std::size_t has = host_->element_count() * size_of(host_->type());
  if (const std::size_t needed = total(device_, sizes); needed > has) {
    fail(location, "this launch needs {} bytes of scratch memory, but it was given {}", needed,
         has);
  }
  const std::shared_ptr<const Allocation>& whole = Internals::state(*host_).allocation;
  std::size_t offset = host_->offset() * size_of(host_->type());
  buffers_.clear();
  neighbours_ = {};
  for (const std::size_t size : sizes) {
    const std::size_t bytes = align_for_sub_buffer(device_, size);
    buffers_.push_back(std::make_shared<const Allocation>(
        device_, whole->memory->part(offset, bytes), bytes, whole));
    offset += bytes;
  }
}

}  // namespace tw::runtime
