#include "runtime/opencl/program.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <optional>
#include <utility>

#include "abi/resources.hpp"
#include "runtime/build_log.hpp"
#include "runtime/opencl/building.hpp"
#include "runtime/opencl/memory.hpp"
#include "runtime/opencl/ptxas_log.hpp"
#include "support/diagnostics.hpp"
#include "support/overflow.hpp"

namespace tw::runtime::opencl {
namespace {

std::string log_of(const cl::Program& program, const Queue& queue) {
  return program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(queue.device().handle);
}

std::string source_for(const Queue& queue, const GeneratedKernel& code) {
  return queue.loop_watch() != nullptr ? LoopWatch::instrument(code) : code.source();
}

[[noreturn]] void refuse_grid(const Dispatch& dispatch) {
  fail({}, "a grid of {} groups is too large for any device", fmt::join(dispatch.groups, " x "));
}

struct Ranges {
  cl::NDRange global;
  cl::NDRange local;
};

Ranges ranges_of(const Dispatch& dispatch) {
  if (dispatch.runs_setup) return {{1}, {1}};
  const std::array<int, 3> size = dispatch.code.group_size();
  const auto items = [&](int dimension) {
    const std::optional count = checked_product(dispatch.groups[dimension], size[dimension]);
    if (!count || !std::in_range<std::size_t>(*count)) refuse_grid(dispatch);
    return static_cast<std::size_t>(*count);
  };
  const auto [x, y, z] = size;
  if (items(1) == 1 && items(2) == 1) return {{items(0)}, cl::NDRange(x)};
  return {{items(0), items(1), items(2)}, cl::NDRange(x, y, z)};
}

}  // namespace

ClProgram::ClProgram(const Queue& queue, const GeneratedKernel& code)
    : queue_{queue}, program_{build(source_for(queue, code), code.entry_point())} {
  create_kernels(code);
}

ClProgram::ClProgram(const Queue& queue, const GeneratedKernel& code,
                     std::span<const std::byte> binary)
    : queue_{queue} {
  const auto* first = reinterpret_cast<const unsigned char*>(binary.data());
  const std::vector<cl::Device> devices{queue.device().handle};
  program_ = cl::Program{queue.context(), devices, {{first, first + binary.size()}}};
  program_.build(devices, build_options(queue.device()).c_str());
  create_kernels(code);
}

std::shared_ptr<const Fence> ClProgram::launch(const Dispatch& dispatch) {
  const Ranges ranges = ranges_of(dispatch);
  queue_.check_launches();
  Entry& entry = dispatch.runs_setup ? setup_ : main_;
  const auto enqueue = [&](const std::vector<cl::Event>& events, cl::Event* event) {
    try {
      entry.bind(dispatch);
      if (LoopWatch* watch = queue_.loop_watch(); watch != nullptr && !dispatch.runs_setup) {
        watch->enqueue(entry.kernel, dispatch.code.entry_point(), ranges.global, ranges.local,
                       events, event);
        return;
      }
      queue_.handle().enqueueNDRangeKernel(entry.kernel, cl::NullRange, ranges.global, ranges.local,
                                           &events, event);
    } catch (const cl::Error& error) {
      explain_failed_launch(error, dispatch.code);
    }
  };
  return call_driver([&] { return queue_.submit(dispatch.after, dispatch.completion, enqueue); });
}

int ClProgram::group_limit() {
  const DeviceInfo& device = queue_.device();
  const auto lock = queue_.lock();
  const std::size_t limit = call_driver(
      [&] { return main_.kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device.handle); });
  // NVIDIA reports 256, and runs larger groups.
  if (device.platform == nvidia_platform && limit >= 256) return INT_MAX;
  return static_cast<int>(std::clamp<std::size_t>(limit, 1, INT_MAX));
}

std::string ClProgram::report(const GeneratedKernel& code) {
  return call_driver([&] {
    const cl::Device& device = queue_.device().handle;
    const bool has_ptxas = queue_.device().platform == nvidia_platform;
    const std::string of_ptxas = has_ptxas ? ask_ptxas(code).value_or("") : "";
    const auto lock = queue_.lock();
    return fmt::format("{}the driver counts {} bytes of local memory and {} of private memory\n",
                       of_ptxas, main_.kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device),
                       main_.kernel.getWorkGroupInfo<CL_KERNEL_PRIVATE_MEM_SIZE>(device));
  });
}

// The kernels must exist before the binary is taken: Mali's driver compiles when they are created.
std::vector<std::byte> ClProgram::binary() {
  return call_driver([&]() -> std::vector<std::byte> {
    const std::vector<cl::Device> devices = program_.getInfo<CL_PROGRAM_DEVICES>();
    const auto binaries = program_.getInfo<CL_PROGRAM_BINARIES>();
    for (std::size_t number = 0; number < std::min(devices.size(), binaries.size()); ++number) {
      if (devices[number]() != queue_.device().handle()) continue;
      const auto bytes = std::as_bytes(std::span{binaries[number]});
      return {bytes.begin(), bytes.end()};
    }
    return {};
  });
}

void ClProgram::Entry::bind(const Dispatch& dispatch) {
  const Resource* resource = dispatch.code.resources().data();
  std::uint64_t* bound = memories.data();
  for (const Memory* any : dispatch.memories) {
    const auto& memory = static_cast<const ClMemory&>(*any);
    if (*bound != memory.id()) {
      cl_mem handle = resource->kind == Resource::Kind::buffer ? memory.buffer() : memory.image();
      *bound = 0;
      kernel.setArg(resource->binding, sizeof(cl_mem), static_cast<const void*>(&handle));
      *bound = memory.id();
    }
    ++resource;
    ++bound;
  }
  const std::size_t bytes = dispatch.scalars.size();
  if (bytes == 0 ||
      (has_scalars && std::memcmp(scalars.data(), dispatch.scalars.data(), bytes) == 0))
    return;
  has_scalars = false;
  kernel.setArg(resource->binding, bytes, dispatch.scalars.data());
  std::memcpy(scalars.data(), dispatch.scalars.data(), bytes);
  has_scalars = true;
}

cl::Program ClProgram::build(const std::string& source, const std::string& name) const {
  const DeviceInfo& device = queue_.device();
  cl::Program program{queue_.context(), source};
  try {
    build_program(program, source, device);
  } catch (const cl::Error& error) {
    fail_on_device(fmt::format("cannot build {} for {}: {}\n{}", name, device.name, describe(error),
                               annotate_build_log(log_of(program, queue_), source)));
  }
  return program;
}

void ClProgram::create_kernels(const GeneratedKernel& code) {
  for (Entry* entry : {&main_, &setup_}) {
    entry->memories.resize(code.resources().size());
    entry->scalars.resize(abi::scalar_bytes(code.resources()));
  }
  const bool is_watched = queue_.loop_watch() != nullptr;
  main_.kernel =
      cl::Kernel{program_, is_watched ? LoopWatch::entry_point : code.entry_point().c_str()};
  if (code.setup_entry_point().empty()) return;
  setup_.kernel = cl::Kernel{program_, code.setup_entry_point().c_str()};
}

std::optional<std::string> ClProgram::ask_ptxas(const GeneratedKernel& code) const {
  const std::string& name = code.entry_point();
  if (auto summary = summarise_ptxas_log(log_of(program_, queue_), name)) return summary;
  // A build from a cache has no log. Adding a kernel that the driver has never seen forces a real
  // one.
  const std::string uncached =
      fmt::format("{}\nkernel void {}_{}(global int* out) {{ *out = 0; }}\n", code.source(), name,
                  std::chrono::system_clock::now().time_since_epoch().count());
  return summarise_ptxas_log(log_of(build(uncached, name), queue_), name);
}

void ClProgram::explain_failed_launch(const cl::Error& error, const GeneratedKernel& code) const {
  const DeviceInfo& device = queue_.device();
  std::string message =
      fmt::format("cannot launch {} on {}: {}", code.entry_point(), device.name, describe(error));
  const std::array<int, 3> size = code.group_size();
  const std::size_t items = static_cast<std::size_t>(size[0]) * size[1] * size[2];
  const auto limit = main_.kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device.handle);
  if (items > limit) {
    message += fmt::format("; its groups have {} work-items, and the limit for this kernel is {}",
                           items, limit);
  }
  fail_on_device(message);
}

}  // namespace tw::runtime::opencl
