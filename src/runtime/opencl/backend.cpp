#include "runtime/opencl/backend.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/environment.hpp"
#include "runtime/opencl/memory.hpp"
#include "runtime/opencl/offers.hpp"
#include "runtime/opencl/probes.hpp"
#include "runtime/opencl/program.hpp"
#include "runtime/opencl/target_query.hpp"
#include "runtime/opencl/workers.hpp"

namespace tw::runtime::opencl {
namespace {

BackendInfo query_info(const Queue& queue) {
  const DeviceInfo& device = queue.device();
  if (const std::string problem = find_problem(device); !problem.empty()) fail_on_device(problem);
  const cl::Platform platform{device.handle.getInfo<CL_DEVICE_PLATFORM>()};
  return {
      .name = device.name,
      .platform = device.platform,
      .driver_version = device.handle.getInfo<CL_DRIVER_VERSION>(),
      // Some drivers name their compiler only in these versions.
      .build_settings = fmt::format("{}\n{}\n{}", build_options(device),
                                    device.handle.getInfo<CL_DEVICE_VERSION>(),
                                    platform.getInfo<CL_PLATFORM_VERSION>()),
      .reported = query_target(device),
      .part_alignment =
          std::max<std::size_t>(device.handle.getInfo<CL_DEVICE_MEM_BASE_ADDR_ALIGN>() / 8, 128),
      .is_in_order = queue.is_in_order(),
  };
}

Offer::Kind kind_of(const DeviceInfo& device) {
  if ((device.type & CL_DEVICE_TYPE_GPU) != 0) return Offer::Kind::gpu;
  return (device.type & CL_DEVICE_TYPE_CPU) != 0 ? Offer::Kind::cpu : Offer::Kind::other;
}

std::unique_ptr<Backend> open_backend(const cl::Device& device) {
  return call_driver([&] {
    const cl::Context context{device};
    if (!parse_disabled(environment("TILEWRIGHT_DISABLE")).pinning)
      pin_workers(context, identify(device));
    return std::make_unique<ClBackend>(context, device);
  });
}

}  // namespace

Offers list_offers() {
  Discovery found = call_driver(discover_devices);
  Offers offers{{}, std::move(found.problems)};
  for (const DeviceInfo& device : found.devices) {
    offers.devices.push_back({device.name, device.platform,
                              device.platform == pocl_platform ? "pocl" : "", kind_of(device),
                              [handle = device.handle] { return open_backend(handle); }});
  }
  return offers;
}

ClBackend::ClBackend(const cl::Context& context, const cl::Device& device)
    : ClBackend{cl::CommandQueue{context, device, CL_QUEUE_PROFILING_ENABLE},
                Queue::Owner::library} {}

ClBackend::ClBackend(cl::CommandQueue queue, Queue::Owner owner)
    : queue_{std::move(queue), owner},
      info_{query_info(queue_)},
      disabled_{parse_disabled(environment("TILEWRIGHT_DISABLE"))} {}

const Target& ClBackend::target(const CacheFolder& cache) const {
  std::call_once(probed_, [&] {
    target_ =
        settle_abilities(info_.reported, disabled_, probes_for(queue_.device(), info_, cache));
  });
  return target_;
}

const Target& ClBackend::low_bit_target(const CacheFolder& cache) const {
  std::call_once(low_bits_probed_, [&] {
    low_bit_target_ =
        settle_low_bit_products(target(cache), probes_for(queue_.device(), info_, cache));
  });
  return low_bit_target_;
}

std::unique_ptr<Memory> ClBackend::allocate(std::size_t bytes) {
  return call_driver(
      [&] { return counted(std::make_unique<ClMemory>(queue_, make_buffer(bytes)), bytes); });
}

std::unique_ptr<Memory> ClBackend::allocate(const ImageShape& image) {
  return call_driver([&] {
    const auto [width, height, depth] = image.extents;
    cl::Buffer buffer;
    const std::size_t bytes = width * height * depth * image.components * size_of(image.type);
    if (image.storage == Storage::image_buffer) buffer = make_buffer(bytes);
    const cl_mem_flags flags = buffer() != nullptr ? CL_MEM_READ_WRITE : allocation_flags();
    cl_image_desc description{};
    description.image_type = image_type_of(image.storage);
    description.image_width = width;
    description.image_height = height;
    if (image.storage == Storage::texture_3d) description.image_depth = depth;
    if (image.storage == Storage::texture_array) description.image_array_size = depth;
    description.buffer = buffer();
    const cl_image_format format = image_format_of(image.type, image.components);
    cl_int status = CL_SUCCESS;
    cl::Memory made{
        clCreateImage(queue_.context()(), flags, &format, &description, nullptr, &status), false};
    if (status != CL_SUCCESS) throw cl::Error{status, "clCreateImage"};
    return counted(
        std::make_unique<ClMemory>(queue_, std::move(buffer), std::move(made), image.extents),
        bytes);
  });
}

bool ClBackend::has_narrow_texels(DataType type, int components) const {
  std::vector<cl::ImageFormat> formats;
  call_driver([&] {
    queue_.context().getSupportedImageFormats(CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D, &formats);
  });
  const cl_image_format wanted = image_format_of(type, components);
  if (loses_writes(queue_.device(), wanted)) return false;
  return std::ranges::any_of(formats,
                             [&](const cl::ImageFormat& format) { return format == wanted; });
}

std::unique_ptr<Program> ClBackend::build(const GeneratedKernel& code) {
  return call_driver([&] { return std::make_unique<ClProgram>(queue_, code); });
}

std::unique_ptr<Program> ClBackend::load(const GeneratedKernel& code,
                                         std::span<const std::byte> binary) {
  try {
    return std::make_unique<ClProgram>(queue_, code, binary);
  } catch (const cl::Error&) {
    return nullptr;
  }
}

bool ClBackend::can_await(const Fence& foreign) const {
  const auto* fence = dynamic_cast<const ClFence*>(&foreign);
  return fence != nullptr && fence->queue().context()() == queue_.context()();
}

std::shared_ptr<const Fence> ClBackend::mark(Fences after) {
  return call_driver([&] { return queue_.mark(after); });
}

void ClBackend::flush() {
  call_driver([&] { queue_.handle().flush(); });
}

void ClBackend::wait() {
  call_driver([&] { queue_.handle().finish(); });
  queue_.check_launches();
}

cl_mem_flags ClBackend::allocation_flags() const {
  const bool must_ask = has_fault(queue_.device(), Fault::late_allocation);
  return CL_MEM_READ_WRITE | (must_ask ? CL_MEM_ALLOC_HOST_PTR : 0);
}

std::unique_ptr<Memory> ClBackend::counted(std::unique_ptr<ClMemory> memory,
                                           std::size_t bytes) const {
  if (has_fault(queue_.device(), Fault::late_allocation)) memory->claim_host_memory(bytes);
  return memory;
}

cl::Buffer ClBackend::make_buffer(std::size_t bytes) const {
  try {
    return {queue_.context(), allocation_flags(), bytes};
  } catch (const cl::Error& error) {
    fail_on_device(fmt::format("{}; the largest buffer has {} bytes", describe(error),
                               queue_.device().handle.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()));
  }
}

}  // namespace tw::runtime::opencl
