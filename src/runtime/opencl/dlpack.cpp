#include "tilewright/dlpack.hpp"

#include <dlpack/dlpack.h>

#include <memory>
#include <thread>

#include "runtime/errors.hpp"
#include "runtime/handles.hpp"
#include "runtime/memory/extents.hpp"
#include "runtime/opencl/adoption.hpp"
#include "runtime/opencl/completion.hpp"
#include "support/diagnostics.hpp"
#include "support/packing.hpp"
#include "support/types.hpp"
#include "tilewright/opencl.hpp"

namespace tw {
namespace {

constexpr std::uint8_t dlpack_bool = 6;  // kDLBool, which DLPack has had since 0.8.

std::uint8_t dlpack_code_of(DataType type) {
  if (type == boolean) return dlpack_bool;
  if (type == bf16) return kDLBfloat;
  if (is_float(type)) return kDLFloat;
  return is_unsigned(type) ? kDLUInt : kDLInt;
}

DataType type_of(const DLTensor& tensor, SourceLocation location) {
  const auto [code, bits, lanes] = tensor.dtype;
  for (const DataType type : {boolean, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64}) {
    if (code == dlpack_code_of(type) && bits == bit_width_of(type) && lanes == 1) return type;
  }
  fail(location, "no element type has DLPack's code {}, {} bits and {} lanes", code, bits, lanes);
}

TensorGeometry geometry_of(const DLTensor& tensor, DataType type, SourceLocation location) {
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr)) {
    fail(location, "the DLPack tensor has {} axes, and no shape for them", tensor.ndim);
  }
  if (tensor.byte_offset % size_of(type) != 0) {
    fail(location, "the DLPack tensor starts at byte {}, which is inside an element of {}",
         tensor.byte_offset, name_of(type));
  }
  const Shape shape(tensor.shape, tensor.shape + tensor.ndim);
  runtime::check_shape(type, shape, location);
  Shape strides = dense_strides(shape);
  for (int axis = 0; tensor.strides != nullptr && axis < tensor.ndim; ++axis) {
    if (shape[axis] <= 1) continue;  // Its stride may be anything.
    strides[axis] = tensor.strides[axis];
    if (strides[axis] < 0) {
      fail(location, "the DLPack tensor runs backwards on axis {}: its stride is {}", axis,
           strides[axis]);
    }
  }
  return {shape, strides, static_cast<std::int64_t>(tensor.byte_offset / size_of(type))};
}

/// The upload keeps the tensor's strides, so it copies everything from its first element to its
/// last.
Tensor upload_from_host(const Device& device, const DLTensor& tensor, DataType type,
                        const TensorGeometry& geometry, SourceLocation location) {
  const std::optional<std::int64_t> reach = runtime::reach_of(geometry.shape, geometry.strides);
  if (!reach) fail(location, "the strides of the DLPack tensor are too large for any memory");
  const auto* first = static_cast<const std::byte*>(tensor.data) + tensor.byte_offset;
  return device.upload(type, {first, *reach * size_of(type)}, {*reach}, {}, location)
      .view(geometry.shape, geometry.strides, 0, location);
}

void give_back(DLManagedTensor* tensor) {
  if (tensor->deleter != nullptr) tensor->deleter(tensor);
}

struct Export {
  Tensor tensor;
  Shape shape;
  Shape strides;
  DLManagedTensor managed{};
};

void delete_export(DLManagedTensor* self) { delete static_cast<Export*>(self->manager_ctx); }

/// A deleter may block or close a device, so it must not run on a driver's thread.
void give_back_on_own_thread(DLManagedTensor* tensor) { std::thread{give_back, tensor}.detach(); }

/// Whether the memory of one of our own exports outlives the launches of `borrower` anyway. The
/// driver sees to that if the memory was never imported, and so does an earlier import by the same
/// device.
bool is_kept_anyway(const DLManagedTensor& ours, const runtime::DeviceState& borrower) {
  const Tensor& exported = static_cast<const Export*>(ours.manager_ctx)->tensor;
  return runtime::Internals::state(exported).allocation->lender == nullptr ||
         &runtime::Internals::device(exported) == &borrower;
}

/// The producer may reuse its memory once the deleter has run, so that runs after our launches.
/// Those may wait for the host, so this function does not wait for them.
struct Loan {
  Loan(const Device& borrower, SourceLocation location)
      : device{runtime::Internals::state(borrower)},
        queue{runtime::opencl::queue_behind(device, location).handle()()} {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (tensor == nullptr || tensor->deleter == nullptr || device.is_closed()) return;
    if (tensor->deleter != delete_export) {
      runtime::opencl::call_after_commands<give_back_on_own_thread>(queue, tensor);
    } else if (is_kept_anyway(*tensor, device)) {
      give_back(tensor);
    } else {
      runtime::opencl::release_after_commands(queue, [ours = tensor] { give_back(ours); });
    }
  }

  runtime::DeviceState& device;
  cl_command_queue queue;
  DLManagedTensor* tensor = nullptr;
};

}  // namespace

DLManagedTensor* to_dlpack(const Tensor& tensor, SourceLocation location) {
  if (has_texels(tensor.format())) {
    fail(location, "DLPack cannot describe {}: convert it with to({{}})",
         to_string(tensor.format()));
  }
  if (is_low_bit(tensor.type()))
    fail(location, "DLPack 0.6 has no type for {}", name_of(tensor.type()));
  cl_mem memory = opencl::memory_of(tensor, location);
  runtime::blame(location, [&] { runtime::Internals::device(tensor).wait(); });

  auto* shared = new Export{tensor, tensor.shape(), tensor.strides()};
  const DataType type = tensor.type();
  shared->managed = {
      .dl_tensor = {.data = memory,
                    .device = {kDLOpenCL, 0},
                    .ndim = rank_of(tensor.shape()),
                    .dtype = {dlpack_code_of(type), static_cast<std::uint8_t>(bit_width_of(type)),
                              1},
                    .shape = shared->shape.data(),
                    .strides = shared->strides.data(),
                    .byte_offset = tensor.offset() * size_of(type)},
      .manager_ctx = shared,
      .deleter = delete_export,
  };
  return &shared->managed;
}

Tensor from_dlpack(const Device& device, DLManagedTensor* tensor, SourceLocation location) {
  if (tensor == nullptr) fail(location, "the DLPack tensor is null");
  const DLTensor& given = tensor->dl_tensor;
  const DLDeviceType place = given.device.device_type;
  if (place != kDLOpenCL && place != kDLCPU) {
    fail(location, "a DLPack tensor must be on kDLOpenCL or kDLCPU, not on the device type {}",
         static_cast<int>(place));
  }
  const DataType type = type_of(given, location);
  const TensorGeometry geometry = geometry_of(given, type, location);
  const bool is_empty = element_count(geometry.shape) == 0;
  if (!is_empty && given.data == nullptr) fail(location, "the DLPack tensor's data is null");

  if (is_empty || place == kDLCPU) {
    Tensor copy = is_empty ? device.allocate(type, geometry.shape, {}, location)
                           : upload_from_host(device, given, type, geometry, location);
    give_back(tensor);
    return copy;
  }
  const auto loan = std::make_shared<Loan>(device, location);
  Tensor shared = runtime::opencl::adopt_memory(device, static_cast<cl_mem>(given.data), type,
                                                geometry, {}, location, loan);
  loan->tensor = tensor;
  return shared;
}

}  // namespace tw
