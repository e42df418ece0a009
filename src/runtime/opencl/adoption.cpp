#include "runtime/opencl/adoption.hpp"

#include <algorithm>

#include "runtime/handles.hpp"
#include "runtime/opencl/backend.hpp"
#include "runtime/opencl/memory.hpp"
#include "support/diagnostics.hpp"
#include "support/packing.hpp"
#include "support/types.hpp"
#include "tilewright/opencl.hpp"

namespace tw::runtime::opencl {
namespace {

void check_not_null(const void* handle, std::string_view type, SourceLocation location) {
  if (handle == nullptr) fail(location, "a null {} cannot be adopted", type);
}

void check_context(const cl::Context& context, const Queue& queue, std::string_view type,
                   SourceLocation location) {
  if (context() == queue.context()()) return;
  fail(location, "the {} belongs to another cl_context than the Device", type);
}

ImageShape shape_of(const cl::Image2D& image, DataType type, TensorFormat format,
                    SourceLocation location) {
  const cl_image_format found = image.getImageInfo<CL_IMAGE_FORMAT>();
  const auto extent = [&](cl_image_info name) {
    std::size_t texels = 0;
    image.getImageInfo(name, &texels);
    return std::max<std::int64_t>(static_cast<std::int64_t>(texels), 1);
  };
  const bool is_array = format.storage() == Storage::texture_array;
  for (const int components : {1, 2, 4}) {
    if (image_format_of(type, components) != found) continue;
    return {format.storage(),
            type,
            components,
            {extent(CL_IMAGE_WIDTH), extent(CL_IMAGE_HEIGHT),
             extent(is_array ? CL_IMAGE_ARRAY_SIZE : CL_IMAGE_DEPTH)}};
  }
  fail(location,
       "an image of {} has the channel type {:#x}, in CL_R, CL_RG or CL_RGBA; this one has the "
       "type {:#x} and the order {:#x}",
       name_of(type), image_format_of(type, 1).image_channel_data_type,
       found.image_channel_data_type, found.image_channel_order);
}

}  // namespace

const Queue& queue_behind(const DeviceState& device, SourceLocation location) {
  const auto* backend = dynamic_cast<const ClBackend*>(&device.backend());
  if (backend == nullptr) fail(location, "{} is not an OpenCL device", device.info().name);
  return backend->queue();
}

Tensor adopt_memory(const Device& device, cl_mem handle, DataType type,
                    const TensorGeometry& geometry, TensorFormat format, SourceLocation location,
                    std::shared_ptr<const void> lender, bool is_read_only) {
  const Queue& queue = queue_behind(Internals::state(device), location);
  check_not_null(handle, "cl_mem", location);
  const auto adopt = [&] {
    const cl::Memory memory{handle, true};
    check_context(memory.getInfo<CL_MEM_CONTEXT>(), queue, "cl_mem", location);
    if (const auto found = memory.getInfo<CL_MEM_TYPE>();
        found != image_type_of(format.storage())) {
      fail(location, "the cl_mem is not {}: its CL_MEM_TYPE is {:#x}, not {:#x}", to_string(format),
           found, image_type_of(format.storage()));
    }
    if (!is_image(format)) {
      auto buffer = std::make_unique<ClMemory>(queue, cl::Buffer{handle, true});
      if (is_read_only) buffer->forbid_writes();
      return adopt_buffer(device, std::move(buffer), memory.getInfo<CL_MEM_SIZE>(), type, geometry,
                          format, location, std::move(lender));
    }

    if (geometry.offset != 0 ||
        (!geometry.strides.empty() && geometry.strides != dense_strides(geometry.shape))) {
      fail(location, "{} has no strides or offset", to_string(format));
    }
    const ImageShape image = shape_of(cl::Image2D{handle, true}, type, format, location);
    const bool is_linear = format.storage() == Storage::image_buffer;
    cl::Buffer buffer{is_linear ? parent_of(memory) : nullptr, true};
    return adopt_image(device,
                       std::make_unique<ClMemory>(queue, std::move(buffer), memory, image.extents),
                       image, geometry.shape, location);
  };
  return call_driver(adopt, location);
}

}  // namespace tw::runtime::opencl

namespace tw::opencl {

using runtime::Internals;
using runtime::opencl::call_driver;
using runtime::opencl::check_context;
using runtime::opencl::check_not_null;
using runtime::opencl::ClBackend;
using runtime::opencl::ClFence;
using runtime::opencl::Queue;
using runtime::opencl::queue_behind;

Device adopt(cl_command_queue queue, SourceLocation location) {
  check_not_null(queue, "cl_command_queue", location);
  const auto open = [&] {
    return std::make_unique<ClBackend>(cl::CommandQueue{queue, true}, Queue::Owner::host);
  };
  return Internals::make_device(call_driver(open, location));
}

Device adopt(cl_context context, cl_device_id device, SourceLocation location) {
  check_not_null(context, "cl_context", location);
  check_not_null(device, "cl_device_id", location);
  const auto open = [&] {
    return std::make_unique<ClBackend>(cl::Context{context, true}, cl::Device{device, true});
  };
  return Internals::make_device(call_driver(open, location));
}

Tensor adopt(const Device& device, cl_mem memory, DataType type, const TensorGeometry& geometry,
             TensorFormat format, SourceLocation location) {
  return runtime::opencl::adopt_memory(device, memory, type, geometry, format, location, {}, false);
}

Event adopt(const Device& device, cl_event event, SourceLocation location) {
  const Queue& queue = queue_behind(Internals::state(device), location);
  check_not_null(event, "cl_event", location);
  const auto wrap = [&] {
    cl::Event held{event, true};
    check_context(held.getInfo<CL_EVENT_CONTEXT>(), queue, "cl_event", location);
    return std::make_shared<const ClFence>(queue, std::move(held), ClFence::Origin::host);
  };
  const auto fence = call_driver(wrap, location);
  return Internals::make_event(Internals::state(device).shared_from_this(), fence, {fence, fence});
}

cl_context context_of(const Device& device, SourceLocation location) {
  return queue_behind(Internals::state(device), location).context()();
}

cl_device_id device_of(const Device& device, SourceLocation location) {
  return queue_behind(Internals::state(device), location).device().handle();
}

cl_command_queue queue_of(const Device& device, SourceLocation location) {
  const Queue& queue = queue_behind(Internals::state(device), location);
  return call_driver([&] { return queue.share()(); }, location);
}

cl_mem memory_of(const Tensor& tensor, SourceLocation location) {
  (void)queue_behind(Internals::device(tensor), location);
  const auto& memory = static_cast<const runtime::opencl::ClMemory&>(runtime::memory_of(tensor));
  return is_image(tensor.format()) ? memory.image() : memory.buffer();
}

cl_event event_of(const Event& event, SourceLocation location) {
  (void)queue_behind(Internals::device(event), location);
  const auto& fence = static_cast<const ClFence&>(*Internals::fence(event));
  return call_driver([&] { return fence.event_for_others()(); }, location);
}

}  // namespace tw::opencl
