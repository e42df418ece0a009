#include "runtime/opencl/memory.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/opencl/completion.hpp"
#include "support/diagnostics.hpp"

namespace tw::runtime::opencl {
namespace {

constexpr std::array<std::size_t, 3> first_texel{};

cl_channel_type channel_type_of(DataType type) {
  switch (type) {
    case f32: return CL_FLOAT;
    case f16: return CL_HALF_FLOAT;
    case i8: return CL_SIGNED_INT8;
    case i16: return CL_SIGNED_INT16;
    case i32: return CL_SIGNED_INT32;
    case u32: return CL_UNSIGNED_INT32;
    case u16:
    case bf16: return CL_UNSIGNED_INT16;
    default: return CL_UNSIGNED_INT8;
  }
}

struct Rectangle {
  std::array<std::size_t, 3> origin;
  std::array<std::size_t, 3> region;
  std::size_t pitch;
  std::size_t on_host;  ///< The offset of its bytes on the host.
};

/// Calls `enqueue(rectangle, events to wait for, where to put its event)` for each, and waits.
/// A mapping would be simpler, but it spans the gaps, which no kernel may then touch.
template <class Enqueue>
void transfer(const Queue& queue, const cl::Buffer& buffer, const Rectangles& all,
              const Enqueue& enqueue) {
  call_driver([&] {
    const std::vector<cl::Event> after = queue.all_so_far();
    std::vector<cl::Event> pending;
    std::size_t on_host = 0;
    const auto add = [&](std::size_t start, std::size_t rows) {
      if (rows == 0) return;
      cl::Event done;
      // NVIDIA's driver cuts each coordinate to 32 bits.
      const std::size_t top = rows > 1 ? start / all.pitch : 0;
      enqueue({{start - top * all.pitch, top, 0}, {all.width, rows, 1}, all.pitch, on_host}, &after,
              &done);
      if (queue.is_in_order()) pending.clear();
      pending.push_back(std::move(done));
      on_host += all.width * rows;
    };
    const auto size = buffer.getInfo<CL_MEM_SIZE>();
    try {
      for (const std::size_t start : all.starts) {
        const bool is_far = std::max(all.pitch, start / all.pitch + all.rows) >
                            std::numeric_limits<std::uint32_t>::max();
        // NVIDIA's driver wants room for the gap behind the last row too.
        const std::size_t rows = is_far ? 0 : std::min(all.rows, (size - start) / all.pitch);
        add(start, rows);
        for (std::size_t row = rows; row < all.rows; ++row) add(start + row * all.pitch, 1);
      }
    } catch (const cl::Error&) {
      // The commands so far use the caller's bytes.
      if (!pending.empty()) cl::WaitForEvents(pending);
      throw;
    }
    cl::WaitForEvents(pending);
  });
}

}  // namespace

cl_mem parent_of(const cl::Memory& memory) {
  cl_mem parent = nullptr;
  memory.getInfo(CL_MEM_ASSOCIATED_MEMOBJECT, &parent);
  return parent;
}

cl_image_format image_format_of(DataType type, int components) {
  cl_channel_order order = CL_RGBA;
  if (components <= 2) order = components == 1 ? CL_R : CL_RG;
  return {order, channel_type_of(type)};
}

cl_mem_object_type image_type_of(Storage storage) {
  switch (storage) {
    case Storage::buffer: return CL_MEM_OBJECT_BUFFER;
    case Storage::image_buffer: return CL_MEM_OBJECT_IMAGE1D_BUFFER;
    case Storage::texture_3d: return CL_MEM_OBJECT_IMAGE3D;
    case Storage::texture_array: return CL_MEM_OBJECT_IMAGE2D_ARRAY;
    default: return CL_MEM_OBJECT_IMAGE2D;
  }
}

bool loses_writes(const DeviceInfo& device, const cl_image_format& format) {
  return format == image_format_of(f16, 1) && has_fault(device, Fault::half_image_writes);
}

ClMemory::ClMemory(const Queue& queue, cl::Buffer buffer, cl::Memory image,
                   const std::array<std::int64_t, 3>& extents)
    : queue_{queue},
      buffer_{std::move(buffer)},
      image_{std::move(image)},
      region_{static_cast<std::size_t>(extents[0]), static_cast<std::size_t>(extents[1]),
              static_cast<std::size_t>(extents[2])},
      id_{queue.new_memory_id()} {}

// NOLINTNEXTLINE(bugprone-exception-escape): the loader that made a memory can release it
ClMemory::~ClMemory() {
  queue_.let_go(buffer_, image_);
  // PoCL's commands retain the buffer of an image buffer, but not the image.
  if (buffer_() != nullptr && image_() != nullptr &&
      has_fault(queue_.device(), Fault::image_buffer_lifetime)) {
    call_after_commands<clReleaseMemObject>(queue_.handle()(), std::exchange(image_(), nullptr));
  }
}

Memory::Range ClMemory::range() const {
  return call_driver([&]() -> Range {
    cl::Memory memory = buffer_() != nullptr ? buffer_ : image_;
    const std::size_t bytes = memory.getInfo<CL_MEM_SIZE>();
    std::size_t begin = 0;
    for (; parent_of(memory) != nullptr; memory = cl::Memory{parent_of(memory), true}) {
      begin += memory.getInfo<CL_MEM_OFFSET>();
    }
    const void* owner = memory();
    if ((memory.getInfo<CL_MEM_FLAGS>() & CL_MEM_USE_HOST_PTR) != 0) {
      owner = nullptr;
      begin += reinterpret_cast<std::uintptr_t>(memory.getInfo<CL_MEM_HOST_PTR>());
    }
    return {owner, begin, begin + std::max<std::size_t>(bytes, 1)};
  });
}

AccessMode ClMemory::access() const {
  const cl::Memory& memory = image_() != nullptr ? image_ : buffer_;
  const cl_mem_flags flags = call_driver([&] { return memory.getInfo<CL_MEM_FLAGS>(); });
  if ((flags & CL_MEM_READ_ONLY) != 0 || is_lent_to_read_ || is_unwritable_image())
    return AccessMode::read;
  return (flags & CL_MEM_WRITE_ONLY) != 0 ? AccessMode::write : AccessMode::read_write;
}

std::string_view ClMemory::restriction() const {
  if (is_unwritable_image()) return "PoCL loses writes to a CL_R image of f16: use CL_RGBA";
  return access() == AccessMode::read ? "its memory is read-only" : "its memory is write-only";
}

void ClMemory::check_may_write() const {
  if (is_lent_to_read_) fail({}, "the tensor cannot be written: it was lent as read-only");
}

bool ClMemory::is_unwritable_image() const {
  return image_() != nullptr && call_driver([&] {
           return loses_writes(queue_.device(), texture().getImageInfo<CL_IMAGE_FORMAT>());
         });
}

void ClMemory::read(std::size_t offset, std::span<std::byte> bytes) const {
  call_driver([&] {
    const std::vector<cl::Event> after = queue_.all_so_far();
    if (buffer_() != nullptr) {
      queue_.handle().enqueueReadBuffer(buffer_, CL_TRUE, offset, bytes.size(), bytes.data(),
                                        &after);
    } else {
      queue_.handle().enqueueReadImage(texture(), CL_TRUE, first_texel, region_, 0, 0, bytes.data(),
                                       &after);
    }
  });
  queue_.check_launches();
}

void ClMemory::write(std::size_t offset, std::span<const std::byte> bytes) const {
  check_may_write();
  call_driver([&] {
    const std::vector<cl::Event> after = queue_.all_so_far();
    // A blocking write may return as soon as the driver has a copy.
    cl::Event written;
    if (buffer_() != nullptr) {
      queue_.handle().enqueueWriteBuffer(buffer_, CL_TRUE, offset, bytes.size(), bytes.data(),
                                         &after, &written);
    } else {
      queue_.handle().enqueueWriteImage(texture(), CL_TRUE, first_texel, region_, 0, 0,
                                        bytes.data(), &after, &written);
    }
    written.wait();
  });
}

void ClMemory::gather(const Rectangles& from, std::span<std::byte> bytes) const {
  transfer(queue_, buffer_, from, [&](const Rectangle& part, const auto* after, cl::Event* done) {
    if (part.region[1] == 1)
      return queue_.handle().enqueueReadBuffer(buffer_, CL_FALSE, part.origin[0], part.region[0],
                                               &bytes[part.on_host], after, done);
    return queue_.handle().enqueueReadBufferRect(buffer_, CL_FALSE, part.origin, first_texel,
                                                 part.region, part.pitch, 0, 0, 0,
                                                 &bytes[part.on_host], after, done);
  });
  queue_.check_launches();
}

void ClMemory::scatter(const Rectangles& to, std::span<const std::byte> bytes) const {
  check_may_write();
  transfer(queue_, buffer_, to, [&](const Rectangle& part, const auto* after, cl::Event* done) {
    if (part.region[1] == 1)
      return queue_.handle().enqueueWriteBuffer(buffer_, CL_FALSE, part.origin[0], part.region[0],
                                                &bytes[part.on_host], after, done);
    return queue_.handle().enqueueWriteBufferRect(buffer_, CL_FALSE, part.origin, first_texel,
                                                  part.region, part.pitch, 0, 0, 0,
                                                  &bytes[part.on_host], after, done);
  });
}

std::shared_ptr<const Fence> ClMemory::zero(Fences after) const {
  check_may_write();
  const auto fill = [&](const std::vector<cl::Event>& events, cl::Event* cleared) {
    if (buffer_() != nullptr) {
      queue_.handle().enqueueFillBuffer(buffer_, cl_uint{0}, 0, buffer_.getInfo<CL_MEM_SIZE>(),
                                        &events, cleared);
    } else {
      // Zero has the same bits in every channel type.
      queue_.handle().enqueueFillImage(texture(), cl_uint4{}, first_texel, region_, &events,
                                       cleared);
    }
  };
  return call_driver([&] { return queue_.submit(after, Completion::fence, fill); });
}

std::unique_ptr<Memory> ClMemory::part(std::size_t offset, std::size_t bytes) const {
  return call_driver([&] {
    // A sub-buffer cannot have any of its own.
    cl::Buffer whole =
        parent_of(buffer_) != nullptr ? cl::Buffer{parent_of(buffer_), true} : buffer_;
    const cl_buffer_region region{buffer_.getInfo<CL_MEM_OFFSET>() + offset, bytes};
    return std::make_unique<ClMemory>(
        queue_, whole.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region));
  });
}

std::unique_ptr<Memory> ClMemory::whole() const {
  return call_driver([&]() -> std::unique_ptr<Memory> {
    cl_mem parent = parent_of(buffer_);
    return parent != nullptr ? std::make_unique<ClMemory>(queue_, cl::Buffer{parent, true})
                             : nullptr;
  });
}

}  // namespace tw::runtime::opencl
