#pragma once

#include <atomic>
#include <cstddef>
#include <string>

#include "runtime/opencl/api.hpp"

namespace tw::test {

/// Makes the real driver act as others do, and notes what it is asked. The program that links this
/// defines some OpenCL functions itself, and those call the loader's.
///
/// As in NVIDIA's driver, the last release of a queue always finishes it.
struct MockDriver {
  MockDriver();
  MockDriver(const MockDriver&) = delete;
  MockDriver& operator=(const MockDriver&) = delete;
  ~MockDriver();

  /// Those of its users, without the driver's own.
  [[nodiscard]] static std::size_t references_to(cl_command_queue queue);

  cl_device_id antique = nullptr;  ///< It is a GPU of OpenCL 1.1.
  std::string hidden_extension;
  /// As `CL_KERNEL_WORK_GROUP_SIZE`: a launch of larger groups fails.
  std::size_t group_limit = SIZE_MAX;

  cl_mem watched = nullptr;
  std::atomic<int> bindings_of_watched = 0;
  std::atomic<int> waits_for_events = 0;
  /// Releases of a queue from an event's callback, where OpenCL forbids calls that block.
  std::atomic<int> releases_in_callbacks = 0;
};

}  // namespace tw::test
