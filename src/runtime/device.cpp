#include "tilewright/device.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/compiled_kernel.hpp"
#include "runtime/extents.hpp"
#include "runtime/probes.hpp"
#include "runtime/state.hpp"
#include "support/diagnostics.hpp"
#include "support/types.hpp"

namespace tw {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

namespace runtime {

DeviceState::DeviceState(DeviceInfo device)
    : info{std::move(device)},
      reported{query_target(info)},
      disabled{parse_disabled(environment("TILEWRIGHT_DISABLE"))},
      context{info.handle},
      queue{context, info.handle, CL_QUEUE_PROFILING_ENABLE} {}

// A driver's threads crash if the process exits under a running kernel.
DeviceState::~DeviceState() { clFinish(queue()); }

const Target& DeviceState::target() const {
  std::call_once(probed_,
                 [&] { target_ = settle_abilities(reported, disabled, probes_for(info)); });
  return target_;
}

}  // namespace runtime

namespace {

using runtime::call_driver;
using runtime::DeviceInfo;
using runtime::DeviceState;
using runtime::fail_on_device;

std::string lower_case(std::string_view text) {
  std::string result{text};
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

bool matches(const DeviceInfo& device, const std::string& wanted) {
  if (wanted == "cpu") return (device.type & CL_DEVICE_TYPE_CPU) != 0;
  if (wanted == "gpu") return (device.type & CL_DEVICE_TYPE_GPU) != 0;
  return lower_case(device.name).find(wanted) != std::string::npos ||
         lower_case(device.platform).find(wanted) != std::string::npos ||
         (wanted == "pocl" && device.platform == runtime::pocl_platform);
}

std::shared_ptr<const DeviceState> open(const DeviceInfo& device) {
  return call_driver([&] { return std::make_shared<const DeviceState>(device); });
}

/// `origin` says where `wanted` came from, for the message.
DeviceInfo choose(std::string_view wanted, std::string_view origin) {
  const std::vector<DeviceInfo> devices = call_driver(runtime::discover_devices);
  if (devices.empty()) {
    fail_on_device(
        "there is no OpenCL device: install your GPU's OpenCL driver, or PoCL to run on the CPU "
        "(on Debian and Ubuntu: apt install pocl-opencl-icd)");
  }
  std::string names;
  for (const DeviceInfo& device : devices) {
    if (matches(device, lower_case(wanted))) return device;
    names += fmt::format("\n  {} ({})", device.name, device.platform);
  }
  fail_on_device(
      fmt::format("no OpenCL device matches {}\"{}\"; there are:{}", origin, wanted, names));
}

}  // namespace

Device Device::best() {
  return Device{open(choose(environment("TILEWRIGHT_DEVICE"), "TILEWRIGHT_DEVICE="))};
}

Device Device::find(std::string_view wanted) { return Device{open(choose(wanted, ""))}; }

std::vector<Device> Device::all() {
  std::vector<Device> devices;
  for (const DeviceInfo& device : call_driver(runtime::discover_devices)) {
    devices.push_back(Device{open(device)});
  }
  return devices;
}

const std::string& Device::name() const { return state_->info.name; }
const std::string& Device::platform() const { return state_->info.platform; }
const Target& Device::target() const { return state_->target(); }

Tensor Device::allocate(DataType type, const Shape& shape, SourceLocation location) const {
  if (type == index) fail(location, "a tensor cannot hold index, whose width varies: use i64");
  runtime::check_shape(type, shape, location);
  const std::int64_t elements = element_count(shape);
  // OpenCL has no empty buffers.
  const std::size_t bytes = size_of(type) * std::max<std::int64_t>(elements, 1);
  try {
    const cl::Buffer memory{state_->context, CL_MEM_READ_WRITE, bytes};
    return runtime::Access::make_tensor({state_, memory, elements, state_->new_buffer_id()}, type,
                                        shape);
  } catch (const cl::Error& error) {
    const auto limit = call_driver(
        [&] { return state_->info.handle.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>(); }, location);
    fail_on_device(
        fmt::format("cannot allocate {} bytes for {}{} on {}, whose largest buffer has {}: {}",
                    bytes, name_of(type), to_string(shape), name(), limit,
                    runtime::describe(error)),
        location);
  }
}

Tensor Device::upload(DataType type, std::span<const std::byte> bytes, const Shape& shape,
                      SourceLocation location) const {
  Tensor tensor = allocate(type, shape, location);
  tensor.upload(type, bytes, location);
  return tensor;
}

Launcher Device::compile(const Kernel& kernel) const { return compile(kernel, target()); }

Launcher Device::compile(const Kernel& kernel, const Target& target) const {
  return runtime::Access::make_launcher(
      std::make_shared<runtime::CompiledKernel>(state_, kernel, target));
}

void Device::wait() const {
  call_driver([&] { state_->queue.finish(); });
}

}  // namespace tw
