#include "runtime/opencl/queue.hpp"

namespace tw::runtime::opencl {

Queue::Queue(cl::CommandQueue handle, Owner owner)
    : handle_{std::move(handle)},
      context_{handle_.getInfo<CL_QUEUE_CONTEXT>()},
      device_{identify(handle_.getInfo<CL_QUEUE_DEVICE>())},
      is_in_order_{
          (handle_.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0},
      owner_{owner} {}

// A driver's threads crash if the process exits under a running kernel.
void Queue::drain() const noexcept {
  if (owner_ == Owner::library) clFinish(handle_());
}

std::vector<cl::Event> Queue::wait_list(Fences after) const {
  std::vector<cl::Event> events;
  for (const std::shared_ptr<const Fence>& any : after) {
    const auto& fence = static_cast<const ClFence&>(*any);
    const bool is_ours = &fence.queue() == this && fence.origin() != ClFence::Origin::host;
    if (!is_in_order_ || !is_ours) events.push_back(fence.event());
  }
  return events;
}

std::vector<cl::Event> Queue::all_so_far() const {
  if (is_in_order_) return {};
  cl::Event marker;
  handle_.enqueueMarkerWithWaitList(nullptr, &marker);
  return {marker};
}

void ClFence::wait() const {
  call_driver([&] { event_.wait(); });
}

bool ClFence::has_finished() const {
  // Failures are negative.
  return call_driver([&] { return event_.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>(); }) <=
         CL_COMPLETE;
}

double ClFence::seconds() const {
  if (origin_ == Origin::mark) return 0;
  try {
    const cl_ulong start = event_.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    const cl_ulong end = event_.getProfilingInfo<CL_PROFILING_COMMAND_END>();
    return static_cast<double>(end - start) * 1e-9;
  } catch (const cl::Error& error) {
    fail_on_device(describe(error) + ": timing needs a queue with CL_QUEUE_PROFILING_ENABLE");
  }
}

}  // namespace tw::runtime::opencl
