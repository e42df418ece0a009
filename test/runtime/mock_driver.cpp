#include "runtime/mock_driver.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>
#include <set>

namespace {

std::atomic<tw::test::MockDriver*> mock = nullptr;
thread_local bool is_in_callback = false;

/// Each queue as often as it has been retained and not released.
struct Retained {
  std::mutex mutex;
  std::multiset<cl_command_queue> queues;
};
Retained& retained() {
  static auto* const all = new Retained;
  return *all;
}

bool is_last_release(cl_command_queue queue) {
  const std::scoped_lock lock{retained().mutex};
  return retained().queues.extract(queue).empty();
}

cl_int answer(const void* bytes, std::size_t count, void* value, std::size_t* size) {
  if (value != nullptr) std::memcpy(value, bytes, count);
  if (size != nullptr) *size = count;
  return CL_SUCCESS;
}

}  // namespace

tw::test::MockDriver::MockDriver() { mock = this; }
tw::test::MockDriver::~MockDriver() { mock = nullptr; }

std::size_t tw::test::MockDriver::references_to(cl_command_queue queue) {
  const std::scoped_lock lock{retained().mutex};
  return retained().queues.count(queue) + 1;
}

#undef clEnqueueNDRangeKernel
#undef clGetDeviceInfo
#undef clGetKernelWorkGroupInfo
#undef clReleaseCommandQueue
#undef clRetainCommandQueue
#undef clSetEventCallback
#undef clSetKernelArg
#undef clWaitForEvents
#define REAL(function) \
  reinterpret_cast<decltype(&(function))>(dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), #function))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, std::size_t room, void* value,
                       std::size_t* size) {
  const tw::test::MockDriver* driver = mock;
  if (driver != nullptr && device == driver->antique) {
    constexpr std::string_view version = "OpenCL 1.1 Mesa";
    constexpr cl_device_type type = CL_DEVICE_TYPE_GPU;
    if (name == CL_DEVICE_VERSION) return answer(version.begin(), version.size() + 1, value, size);
    if (name == CL_DEVICE_NAME) return answer("Antique", sizeof "Antique", value, size);
    if (name == CL_DEVICE_TYPE) return answer(&type, sizeof type, value, size);
  }
  const cl_int status = REAL(clGetDeviceInfo)(device, name, room, value, size);
  if (driver != nullptr && name == CL_DEVICE_EXTENSIONS && value != nullptr) {
    if (char* found = std::strstr(static_cast<char*>(value), driver->hidden_extension.c_str()))
      std::fill_n(found, driver->hidden_extension.size(), ' ');
  }
  return status;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info name, std::size_t room, void* value,
                                std::size_t* size) {
  const cl_int status = REAL(clGetKernelWorkGroupInfo)(kernel, device, name, room, value, size);
  if (const auto* driver = mock.load(); driver != nullptr && name == CL_KERNEL_WORK_GROUP_SIZE) {
    auto& limit = *static_cast<std::size_t*>(value);
    limit = std::min(limit, driver->group_limit);
  }
  return status;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const std::size_t* offset, const std::size_t* global,
                              const std::size_t* local, cl_uint count, const cl_event* after,
                              cl_event* event) {
  if (const auto* driver = mock.load(); driver != nullptr && local[0] > driver->group_limit)
    return CL_INVALID_WORK_GROUP_SIZE;
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, global, local, count, after,
                                      event);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint position, std::size_t size, const void* value) {
  if (auto* driver = mock.load();
      driver != nullptr && size == sizeof(cl_mem) &&
      std::memcmp(value, static_cast<const void*>(&driver->watched), size) == 0) {
    ++driver->bindings_of_watched;
  }
  return REAL(clSetKernelArg)(kernel, position, size, value);
}

cl_int clWaitForEvents(cl_uint count, const cl_event* events) {
  if (auto* driver = mock.load()) ++driver->waits_for_events;
  return REAL(clWaitForEvents)(count, events);
}

cl_int clSetEventCallback(cl_event event, cl_int type,
                          void(CL_CALLBACK* function)(cl_event, cl_int, void*), void* data) {
  using Call = std::pair<decltype(function), void*>;
  const auto flagged = [](cl_event ended, cl_int status, void* held) {
    const std::unique_ptr<Call> call{static_cast<Call*>(held)};
    is_in_callback = true;
    call->first(ended, status, call->second);
    is_in_callback = false;
  };
  return REAL(clSetEventCallback)(event, type, flagged, new Call{function, data});
}

cl_int clRetainCommandQueue(cl_command_queue queue) {
  const std::scoped_lock lock{retained().mutex};
  retained().queues.insert(queue);
  return REAL(clRetainCommandQueue)(queue);
}

cl_int clReleaseCommandQueue(cl_command_queue queue) {
  if (auto* driver = mock.load(); driver != nullptr && is_in_callback)
    ++driver->releases_in_callbacks;
  if (is_last_release(queue) && !is_in_callback) clFinish(queue);
  return REAL(clReleaseCommandQueue)(queue);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
