#pragma once

#include <functional>

#include "runtime/opencl/api.hpp"

namespace tw::runtime::opencl {

/// Has the driver call `Action(object)`, on any thread, once all commands so far have ended. It
/// does not block. If the driver fails, there is no call.
template <auto Action, class Object>
void call_after_commands(cl_command_queue queue, Object* object) {
  struct Callback {
    static void CL_CALLBACK call(cl_event /*event*/, cl_int /*status*/, void* data) {
      Action(static_cast<Object*>(data));
    }
  };
  cl_event marker = nullptr;
  if (clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker) != CL_SUCCESS) return;
  clSetEventCallback(marker, CL_COMPLETE, Callback::call, object);
  clReleaseEvent(marker);
  clFlush(queue);
}

/// Calls `release` once all commands so far have ended, on a new thread, where it may block and may
/// release a queue. If the process exits first, `at_exit` is called instead, and what both hold is
/// left to the driver.
void release_after_commands(cl_command_queue queue, std::function<void()> release,
                            std::function<void()> at_exit = {});

}  // namespace tw::runtime::opencl
