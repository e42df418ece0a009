#include "runtime/opencl/host_memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <fstream>

namespace tw::runtime::opencl {
namespace {

std::atomic<std::size_t> claimed_bytes = 0;

/// Reads the container's limit, under either version of Linux's control groups.
std::size_t container_limit() {
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::size_t bytes = 0; std::ifstream{path} >> bytes) return bytes;
  }
  return SIZE_MAX;
}

}  // namespace

HostMemoryClaim::HostMemoryClaim(const DeviceInfo& device, std::size_t bytes) : bytes_{bytes} {
  static const std::size_t contained = container_limit();
  const auto limit =
      std::min<std::size_t>(device.handle.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>(), contained);
  const std::size_t before = claimed_bytes.fetch_add(bytes);
  if (before + bytes <= limit) return;
  claimed_bytes -= bytes;
  fail_on_device(fmt::format("there are {} bytes of memory, and tensors hold {}", limit, before));
}

HostMemoryClaim::~HostMemoryClaim() { claimed_bytes -= bytes_; }

}  // namespace tw::runtime::opencl
