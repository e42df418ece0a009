#include "tilewright/tensor.hpp"

#include <algorithm>

#include "abi/overlap.hpp"
#include "runtime/errors.hpp"
#include "runtime/handles.hpp"
#include "runtime/launch/commands.hpp"
#include "runtime/memory/extents.hpp"
#include "runtime/memory/transfer.hpp"
#include "support/diagnostics.hpp"
#include "support/nibbles.hpp"
#include "support/packing.hpp"
#include "support/types.hpp"

namespace tw {
namespace {

using runtime::blame;
using runtime::Internals;

void check_host_data(const Tensor& tensor, DataType type, std::size_t bytes,
                     SourceLocation location) {
  if (type != tensor.type()) {
    fail(location, "the tensor holds {}, but the host data is {}", name_of(tensor.type()),
         name_of(type));
  }
  const std::size_t needed = element_count(Internals::state(tensor).view.shape) * size_of(type);
  if (bytes != needed) {
    fail(location,
         "the tensor {}{} has {} elements ({} bytes), but the host data has {} ({} bytes)",
         name_of(type), to_string(tensor.shape()), tensor.element_count(), needed,
         bytes * 8 / bit_width_of(type), bytes);
  }
}

void check_has_strides(const Tensor& tensor, SourceLocation location) {
  if (!has_texels(tensor.format())) return;
  fail(location,
       "{} has no strides, and so no views: launch on a Window, or copy it to a strided buffer",
       to_string(tensor.format()));
}

int axis_of(const Tensor& tensor, int axis, SourceLocation location) {
  const int rank = rank_of(tensor.shape());
  if (axis < -rank || axis >= rank)
    fail(location, "a tensor of shape {} has no axis {}", to_string(tensor.shape()), axis);
  return axis < 0 ? axis + rank : axis;
}

void check_destination(const runtime::TensorState& tensor, SourceLocation location) {
  if (abi::overlaps_itself(tensor.view) == Verdict::no) return;
  fail(location, "a view of shape {} with the strides {} cannot be written: its elements overlap",
       to_string(tensor.view.shape), to_string(tensor.view.strides));
}

void fetch(const runtime::TensorState& tensor, std::span<std::byte> bytes,
           SourceLocation location) {
  blame(location, [&] { read_packed(tensor, bytes); });
  tensor.allocation->device->programs().save();
}

}  // namespace

DataType Tensor::type() const { return state_->view.element; }
const Shape& Tensor::shape() const {
  return is_nibble(type()) ? state_->nibbles.shape : state_->view.shape;
}
TensorFormat Tensor::format() const { return state_->view.format; }
const Shape& Tensor::strides() const {
  return is_nibble(type()) ? state_->nibbles.strides : state_->view.strides;
}
std::int64_t Tensor::offset() const {
  return is_nibble(type()) ? state_->nibbles.offset : state_->view.offset;
}
std::int64_t Tensor::element_count() const { return tw::element_count(shape()); }

bool Tensor::shares_memory_with(const Tensor& other) const {
  return overlap(state_->allocation->range, other.state_->allocation->range);
}

bool Tensor::is_same_view(const Tensor& other) const {
  return shares_memory_with(other) && type() == other.type() && format() == other.format() &&
         shape() == other.shape() && strides() == other.strides() &&
         range_of(*state_).begin == range_of(*other.state_).begin;
}

Tensor Tensor::slice(int axis, std::int64_t begin, std::int64_t end,
                     SourceLocation location) const {
  check_has_strides(*this, location);
  axis = axis_of(*this, axis, location);
  if (begin < 0 || begin > end || end > shape()[axis]) {
    fail(location, "the slice from {} to {} does not fit axis {} of a tensor of shape {}", begin,
         end, axis, to_string(shape()));
  }
  TensorGeometry part{shape(), strides(), offset()};
  part.shape[axis] = end - begin;
  if (tw::element_count(part.shape) > 0) part.offset += begin * strides()[axis];
  return Internals::make_tensor(
      view_of(state_->allocation, type(), as_stored(type(), std::move(part), location), {}));
}

Tensor Tensor::flip(int axis, SourceLocation location) const {
  axis = axis_of(*this, axis, location);
  Shape turned = strides();
  const std::int64_t steps = element_count() > 0 ? shape()[axis] - 1 : 0;
  if (steps > 0) turned[axis] = -turned[axis];
  return view(shape(), turned, offset() + steps * strides()[axis], location);
}

Tensor Tensor::view(Shape shape, Shape strides, std::int64_t offset,
                    SourceLocation location) const {
  check_has_strides(*this, location);
  return Internals::make_tensor(checked_view_of(
      state_->allocation, type(), {std::move(shape), std::move(strides), offset}, {}, location));
}

void Tensor::download(DataType type, std::span<std::byte> bytes, SourceLocation location) const {
  check_host_data(*this, type, bytes.size(), location);
  if (has_texels(format())) {
    std::ranges::copy(format().unpack(type, shape(), download_packed(location), location),
                      bytes.begin());
  } else {
    fetch(*state_, bytes, location);
  }
}

void Tensor::upload(DataType type, std::span<const std::byte> bytes,
                    SourceLocation location) const {
  check_host_data(*this, type, bytes.size(), location);
  if (has_texels(format())) {
    upload_packed(format().pack(type, shape(), bytes, location), location);
  } else {
    upload_packed(bytes, location);
  }
}

std::vector<std::byte> Tensor::download_packed(SourceLocation location) const {
  std::vector<std::byte> bytes(runtime::stored_bytes(format(), type(), state_->view.shape));
  fetch(*state_, bytes, location);
  return bytes;
}

void Tensor::upload_packed(std::span<const std::byte> bytes, SourceLocation location) const {
  const std::size_t needed = runtime::stored_bytes(format(), type(), state_->view.shape);
  if (bytes.size() != needed) {
    fail(location, "{}{} takes {} bytes as {}, but the host data has {}", name_of(type()),
         to_string(shape()), needed, to_string(format()), bytes.size());
  }
  check_destination(*state_, location);
  blame(location, [&] { write_packed(*state_, bytes); });
}

Event Tensor::copy_from(const Tensor& source, const std::vector<Event>& after,
                        SourceLocation location) const {
  runtime::DeviceState& device = Internals::device(*this);
  if (source.type() != type() || source.shape() != shape()) {
    fail(location, "a tensor of {}{} cannot be copied to one of {}{}", name_of(source.type()),
         to_string(source.shape()), name_of(type()), to_string(shape()));
  }
  if (&Internals::device(source) != &device) {
    fail(location, "the source of a copy belongs to another Device than its destination");
  }
  check_destination(*state_, location);
  if (overlap(range_of(*source.state_), range_of(*state_))) {
    const Tensor between = Internals::make_tensor(allocate(device, type(), shape(), {}, location));
    return copy_from(between, {between.copy_from(source, after, location)}, location);
  }
  return blame(location, [&] {
    return device.converter()
        .prepare(source, *this, location)
        ->enqueue(fences_for(device, after), false, location);
  });
}

Tensor Tensor::to(TensorFormat format, SourceLocation location) const {
  runtime::DeviceState& device = Internals::device(*this);
  Tensor copy = Internals::make_tensor(allocate(device, type(), shape(), format, location));
  const auto keep_order = [&] {
    if (!device.info().is_in_order) blame(location, [&] { device.backend().wait(); });
  };
  keep_order();
  copy.copy_from(*this, {}, location);
  keep_order();
  return copy;
}

}  // namespace tw
