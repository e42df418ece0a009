#include "tilewright/dlpack.hpp"

#include <dlpack/dlpack.h>

#include <array>
#include <memory>
#include <thread>
#include <utility>

#include "runtime/errors.hpp"
#include "runtime/handles.hpp"
#include "runtime/memory/extents.hpp"
#include "runtime/opencl/adoption.hpp"
#include "runtime/opencl/completion.hpp"
#include "runtime/opencl/memory.hpp"
#include "support/diagnostics.hpp"
#include "support/nibbles.hpp"
#include "support/packing.hpp"
#include "support/reach.hpp"
#include "support/types.hpp"
#include "tilewright/opencl.hpp"

namespace tw {
namespace {

/// `DLManagedTensorVersioned`, whose layout is fixed for all of version 1. Many systems still have
/// the header of 0.6, which lacks it and the newer type codes.
struct Versioned {
  std::uint32_t major_version = 1;
  std::uint32_t minor_version = 1;
  void* manager_ctx = nullptr;
  void (*deleter)(Versioned*) = nullptr;
  std::uint64_t flags = 0;
  DLTensor dl_tensor{};
};
constexpr std::uint64_t read_only_flag = 1;
constexpr std::uint64_t padded_flag = 4;  // Each element of 4 bits takes a byte.

constexpr std::array<std::pair<DataType, std::uint8_t>, 8> special_codes{{{bf16, kDLBfloat},
                                                                          {boolean, 6},
                                                                          {f8e4m3, 10},
                                                                          {f8e4m3fnuz, 11},
                                                                          {f8e5m2, 12},
                                                                          {f8e5m2fnuz, 13},
                                                                          {f8e8m0, 14},
                                                                          {f4e2m1, 17}}};

std::uint8_t dlpack_code_of(DataType type) {
  for (const auto& [special, code] : special_codes) {
    if (special == type) return code;
  }
  if (is_float(type)) return kDLFloat;
  return is_unsigned(type) ? kDLUInt : kDLInt;
}

DataType type_of(const DLTensor& tensor, SourceLocation location) {
  const auto [code, bits, lanes] = tensor.dtype;
  for (const DataType type :
       {boolean, i4,     u4,         i8,     u8,         i16,    u16, i32,  u32, i64, u64,
        f4e2m1,  f8e4m3, f8e4m3fnuz, f8e5m2, f8e5m2fnuz, f8e8m0, f16, bf16, f32, f64}) {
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
  }
  return {
      shape, strides,
      static_cast<std::int64_t>(tensor.byte_offset / size_of(type) * (is_nibble(type) ? 2 : 1))};
}

/// The upload keeps the tensor's strides, so it copies everything between its elements too.
Tensor upload_from_host(const Device& device, const DLTensor& tensor, DataType type,
                        const TensorGeometry& geometry, SourceLocation location) {
  const TensorGeometry stored = as_stored(type, geometry, location);
  const std::optional<Reach> reach = reach_of(stored.shape, stored.strides);
  if (!reach) fail(location, "the strides of the DLPack tensor are too large for any memory");
  const TensorGeometry all{{reach->behind + reach->ahead}, {}, reach->behind};
  const auto* first = static_cast<const std::byte*>(tensor.data) + tensor.byte_offset;
  const std::span bytes{first - all.offset * size_of(type), all.shape[0] * size_of(type)};
  const TensorGeometry counted = as_counted(type, all);
  return device.upload(type, bytes, counted.shape, {}, location)
      .view(geometry.shape, geometry.strides, counted.offset, location);
}

template <class Managed>
void give_back(Managed* tensor) {
  if (tensor->deleter != nullptr) tensor->deleter(tensor);
}

template <class Managed>
struct Export {
  Tensor tensor;
  Shape shape = tensor.shape();
  Shape strides = tensor.strides();
  Managed managed{};

  static void destroy(Managed* self) { delete static_cast<Export*>(self->manager_ctx); }
};

/// A deleter may block or close a device, so it must not run on a driver's thread.
template <class Managed>
void give_back_on_own_thread(Managed* tensor) {
  std::thread{give_back<Managed>, tensor}.detach();
}

/// Whether the memory of one of our own exports outlives the launches of `borrower` anyway. The
/// driver sees to that if the memory was never imported, and so does an earlier import by the same
/// device.
template <class Managed>
bool is_kept_anyway(const Managed& ours, const runtime::DeviceState& borrower) {
  const Tensor& exported = static_cast<const Export<Managed>*>(ours.manager_ctx)->tensor;
  return runtime::Internals::state(exported).allocation->lender == nullptr ||
         &runtime::Internals::device(exported) == &borrower;
}

/// The producer may reuse its memory once the deleter has run, so that runs after our launches.
/// Those may wait for the host, so this function does not wait for them.
template <class Managed>
struct Loan {
  Loan(const Device& borrower, SourceLocation location)
      : device{runtime::Internals::state(borrower)},
        queue{runtime::opencl::queue_behind(device, location).handle()()} {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): every OpenCL library has what it calls.
  ~Loan() {
    if (tensor == nullptr || tensor->deleter == nullptr || device.is_closed()) return;
    if (tensor->deleter != Export<Managed>::destroy) {
      runtime::opencl::call_after_commands<give_back_on_own_thread<Managed>>(queue, tensor);
    } else if (is_kept_anyway(*tensor, device)) {
      give_back(tensor);
    } else {
      runtime::opencl::release_after_commands(queue, [ours = tensor] { give_back(ours); });
    }
  }

  runtime::DeviceState& device;
  cl_command_queue queue;
  Managed* tensor = nullptr;
};

template <class Managed>
Managed* export_as(const Tensor& tensor, SourceLocation location) {
  if (has_texels(tensor.format())) {
    fail(location, "DLPack cannot describe {}: convert it with to({{}})",
         to_string(tensor.format()));
  }
  cl_mem memory = opencl::memory_of(tensor, location);
  runtime::blame(location, [&] { runtime::Internals::device(tensor).wait(); });

  auto* shared = new Export<Managed>{tensor};
  const DataType type = tensor.type();
  const auto first = static_cast<std::uint64_t>(runtime::Internals::state(tensor).view.offset);
  shared->managed.dl_tensor = {
      .data = memory,
      .device = {kDLOpenCL, 0},
      .ndim = rank_of(tensor.shape()),
      .dtype = {dlpack_code_of(type), static_cast<std::uint8_t>(bit_width_of(type)), 1},
      .shape = shared->shape.data(),
      .strides = shared->strides.data(),
      .byte_offset = first * size_of(type)};
  shared->managed.manager_ctx = shared;
  shared->managed.deleter = Export<Managed>::destroy;
  return &shared->managed;
}

template <class Managed>
Tensor import_from(const Device& device, Managed* tensor, std::uint64_t flags,
                   SourceLocation location) {
  const DLTensor& given = tensor->dl_tensor;
  const DLDeviceType place = given.device.device_type;
  if (place != kDLOpenCL && place != kDLCPU) {
    fail(location, "a DLPack tensor must be on kDLOpenCL or kDLCPU, not on the device type {}",
         static_cast<int>(place));
  }
  const DataType type = type_of(given, location);
  if (is_nibble(type) && (flags & padded_flag) != 0)
    fail(location, "a DLPack tensor of {} must have two elements in a byte", name_of(type));
  const TensorGeometry geometry = geometry_of(given, type, location);
  const bool is_empty = element_count(geometry.shape) == 0;
  if (!is_empty && given.data == nullptr) fail(location, "the DLPack tensor's data is null");

  if (is_empty || place == kDLCPU) {
    Tensor copy = is_empty ? device.allocate(type, geometry.shape, {}, location)
                           : upload_from_host(device, given, type, geometry, location);
    give_back(tensor);
    return copy;
  }
  const auto loan = std::make_shared<Loan<Managed>>(device, location);
  Tensor shared =
      runtime::opencl::adopt_memory(device, static_cast<cl_mem>(given.data), type, geometry, {},
                                    location, loan, (flags & read_only_flag) != 0);
  loan->tensor = tensor;
  return shared;
}

}  // namespace

DLManagedTensor* to_dlpack(const Tensor& tensor, SourceLocation location) {
  const auto* memory = dynamic_cast<const runtime::opencl::ClMemory*>(
      runtime::Internals::state(tensor).allocation->memory.get());
  if (memory != nullptr && memory->is_lent_to_read())
    fail(location, "the tensor was lent as read-only, which only to_dlpack_versioned can say");
  return export_as<DLManagedTensor>(tensor, location);
}

DLManagedTensorVersioned* to_dlpack_versioned(const Tensor& tensor, AccessMode access,
                                              SourceLocation location) {
  auto* managed = export_as<Versioned>(tensor, location);
  if (access == AccessMode::read ||
      runtime::Internals::state(tensor).allocation->access == AccessMode::read)
    managed->flags = read_only_flag;
  return reinterpret_cast<DLManagedTensorVersioned*>(managed);
}

Tensor from_dlpack(const Device& device, DLManagedTensor* tensor, SourceLocation location) {
  if (tensor == nullptr) fail(location, "the DLPack tensor is null");
  return import_from(device, tensor, 0, location);
}

Tensor from_dlpack(const Device& device, DLManagedTensorVersioned* tensor,
                   SourceLocation location) {
  auto* managed = reinterpret_cast<Versioned*>(tensor);
  if (managed == nullptr) fail(location, "the DLPack tensor is null");
  if (managed->major_version != 1) {
    fail(location, "the tensor is of DLPack {}.{}, and only version 1 is known",
         managed->major_version, managed->minor_version);
  }
  return import_from(device, managed, managed->flags, location);
}

}  // namespace tw
