#include "tilewright/tensor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "runtime/extents.hpp"
#include "runtime/state.hpp"
#include "support/diagnostics.hpp"
#include "support/types.hpp"

namespace tw {
namespace {

/// A tensor that is not empty, as runs of adjacent bytes.
struct Runs {
  explicit Runs(const Tensor& tensor) : shape{tensor.shape()}, strides{tensor.strides()} {
    std::int64_t elements = 1;
    while (!shape.empty() && (shape.back() == 1 || strides.back() == elements)) {
      elements *= shape.back();
      shape.pop_back();
      strides.pop_back();
    }
    element_bytes = size_of(tensor.type());
    bytes = elements * element_bytes;
  }

  [[nodiscard]] bool is_single() const { return shape.empty(); }

  /// Where the run with this row-major number starts, in bytes from the first.
  [[nodiscard]] std::size_t start_of(std::int64_t run) const {
    std::int64_t offset = 0;
    for (int axis = rank_of(shape) - 1; axis >= 0; --axis) {
      offset += run % shape[axis] * strides[axis];
      run /= shape[axis];
    }
    return offset * element_bytes;
  }

  Shape shape;
  Shape strides;
  std::size_t element_bytes;
  std::size_t bytes;
};

std::size_t byte_offset(const Tensor& tensor) { return tensor.offset() * size_of(tensor.type()); }

/// Maps the memory that `tensor` reaches, and calls `copy(mapped run, offset in dense order)`.
template <class Copy>
void for_each_run(const Tensor& tensor, const Runs& runs, cl_map_flags access, const Copy& copy) {
  const runtime::Buffer& buffer = runtime::Access::buffer(tensor);
  const cl::CommandQueue& queue = buffer.device->queue;
  const std::size_t reach =
      *runtime::reach_of(tensor.shape(), tensor.strides()) * runs.element_bytes;
  auto* mapped = static_cast<std::byte*>(
      queue.enqueueMapBuffer(buffer.memory, CL_TRUE, access, byte_offset(tensor), reach));
  const std::int64_t count = element_count(runs.shape);
  for (std::int64_t run = 0; run < count; ++run) {
    copy(mapped + runs.start_of(run), run * runs.bytes);
  }
  cl::Event unmapped;
  queue.enqueueUnmapMemObject(buffer.memory, mapped, nullptr, &unmapped);
  unmapped.wait();
}

void check_host_data(const Tensor& tensor, DataType type, std::size_t bytes,
                     SourceLocation location) {
  if (type != tensor.type()) {
    fail(location, "the tensor holds {}, but the host data is {}", name_of(tensor.type()),
         name_of(type));
  }
  const std::size_t needed = tensor.element_count() * size_of(type);
  if (bytes != needed) {
    fail(location,
         "the tensor {}{} has {} elements ({} bytes), but the host data has {} ({} bytes)",
         name_of(type), to_string(tensor.shape()), tensor.element_count(), needed,
         bytes / size_of(type), bytes);
  }
}

}  // namespace

Tensor::Tensor(std::shared_ptr<const runtime::Buffer> buffer, DataType type, const Shape& shape)
    : buffer_{std::move(buffer)}, type_{type}, shape_{shape}, strides_{dense_strides(shape)} {}

std::int64_t Tensor::element_count() const { return tw::element_count(shape_); }

Tensor Tensor::slice(int axis, std::int64_t begin, std::int64_t end,
                     SourceLocation location) const {
  const int rank = rank_of(shape_);
  if (axis < -rank || axis >= rank) {
    fail(location, "a tensor of shape {} has no axis {}", to_string(shape_), axis);
  }
  if (axis < 0) axis += rank;
  if (begin < 0 || begin > end || end > shape_[axis]) {
    fail(location, "the slice from {} to {} does not fit axis {} of a tensor of shape {}", begin,
         end, axis, to_string(shape_));
  }
  Tensor part = *this;
  part.shape_[axis] = end - begin;
  if (part.element_count() > 0) part.offset_ += begin * strides_[axis];
  return part;
}

Tensor Tensor::view(Shape shape, Shape strides, std::int64_t offset,
                    SourceLocation location) const {
  runtime::check_shape(type_, shape, location);
  const auto refuse = [&](std::string_view reason) {
    fail(location, "a view with shape {}, strides [{}] and offset {} {}", to_string(shape),
         fmt::join(strides, ", "), offset, reason);
  };
  if (strides.size() != shape.size()) refuse("needs one stride for each axis");
  if (offset < 0 || std::ranges::any_of(strides, [](std::int64_t step) { return step < 0; })) {
    refuse("runs backwards: strides and the offset must be 0 or more");
  }
  const std::optional<std::int64_t> reach = runtime::reach_of(shape, strides);
  if (!reach || *reach > buffer_->elements - offset) {
    refuse(fmt::format("passes the end of its memory, which has {} elements", buffer_->elements));
  }
  Tensor result = *this;
  result.shape_ = std::move(shape);
  result.strides_ = std::move(strides);
  result.offset_ = offset;
  return result;
}

void Tensor::download(DataType type, std::span<std::byte> bytes, SourceLocation location) const {
  check_host_data(*this, type, bytes.size(), location);
  if (bytes.empty()) return;
  const Runs runs{*this};
  const auto transfer = [&] {
    if (runs.is_single()) {
      buffer_->device->queue.enqueueReadBuffer(buffer_->memory, CL_TRUE, byte_offset(*this),
                                               bytes.size(), bytes.data());
    } else {
      for_each_run(*this, runs, CL_MAP_READ, [&](const std::byte* run, std::size_t dense) {
        std::memcpy(&bytes[dense], run, runs.bytes);
      });
    }
  };
  runtime::call_driver(transfer, location);
}

void Tensor::upload(DataType type, std::span<const std::byte> bytes,
                    SourceLocation location) const {
  check_host_data(*this, type, bytes.size(), location);
  if (bytes.empty()) return;
  const Runs runs{*this};
  const auto transfer = [&] {
    if (runs.is_single()) {
      buffer_->device->queue.enqueueWriteBuffer(buffer_->memory, CL_TRUE, byte_offset(*this),
                                                bytes.size(), bytes.data());
    } else {
      for_each_run(*this, runs, CL_MAP_WRITE, [&](std::byte* run, std::size_t dense) {
        std::memcpy(run, &bytes[dense], runs.bytes);
      });
    }
  };
  runtime::call_driver(transfer, location);
}

}  // namespace tw
