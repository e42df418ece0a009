#include "runtime/exit_watch.hpp"

#include "runtime/device_state.hpp"

#if defined(__linux__) && defined(__GLIBCXX__)

#include <cxxabi.h>
#include <unistd.h>

// Stands for this library, so that no handler outlives its code.
extern "C" void* __dso_handle;  // NOLINT(*-reserved-identifier,*-naming,*-non-const-global-*)

namespace tw::runtime {
namespace {

struct Watch {
  std::weak_ptr<DeviceState> device;
  pid_t process;
  bool runs_before_statics;
};

void on_process_exit(void* argument) {
  const std::unique_ptr<const Watch> watch{static_cast<const Watch*>(argument)};
  const std::shared_ptr<DeviceState> device = watch->device.lock();
  // A forked child has none of the driver's threads.
  if (device && watch->process == getpid()) device->close(watch->runs_before_statics);
}

}  // namespace

// `std::atexit` passes no argument, and so would need a global list of devices.
void close_at_exit(const std::shared_ptr<DeviceState>& device) {
  // The main thread's handlers run before any static object is destroyed. Those of the process run
  // only before the ones that exist by now.
  const bool is_main_thread = gettid() == getpid();
  auto* watch = new Watch{device, getpid(), is_main_thread};
  void* library = static_cast<void*>(&__dso_handle);
  const int status = is_main_thread ? abi::__cxa_thread_atexit(on_process_exit, watch, library)
                                    : abi::__cxa_atexit(on_process_exit, watch, library);
  if (status != 0) delete watch;
}

}  // namespace tw::runtime

#else

void tw::runtime::close_at_exit(const std::shared_ptr<DeviceState>& /*device*/) {}

#endif
