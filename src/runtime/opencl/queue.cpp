#include "runtime/opencl/queue.hpp"

#include "runtime/opencl/completion.hpp"

namespace tw::runtime::opencl {

Queue::Queue(cl::CommandQueue handle, Owner owner)
    : handle_{std::move(handle)},
      context_{handle_.getInfo<CL_QUEUE_CONTEXT>()},
      device_{identify(handle_.getInfo<CL_QUEUE_DEVICE>())},
      is_in_order_{
          (handle_.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0},
      owner_{owner} {}

Queue::~Queue() {
  let_go(handle_, context_, device_.handle);
  if (is_abandoned()) {
    gates_.abandon();
  } else if (!gates_.shut().empty()) {
    // NVIDIA's driver finishes a queue when it is released.
    release_after_commands(
        handle_(), [queue = handle_, context = context_] {},
        [queue = handle_, gates = gates_, owner = owner_] {
          if (owner == Owner::library) gates.finish_ungated(queue);
        });
  }
}

const cl::CommandQueue& Queue::share() const {
  const std::scoped_lock lock{mutex_};
  mark_last_command();
  is_shared_ = true;
  return handle_;
}

// A driver's threads crash if the process exits under a running kernel.
void Queue::drain() const noexcept {
  if (owner_ == Owner::library) gates().finish_ungated(handle_);
}

Gates Queue::gates() const {
  const std::scoped_lock lock{mutex_};
  return gates_;
}

std::vector<cl::Event> Queue::wait_list(Fences after) const {
  std::vector<cl::Event> events;
  for (const std::shared_ptr<const Fence>& any : after) {
    const auto& fence = static_cast<const ClFence&>(*any);
    std::vector<cl::Event> gates;
    if (fence.origin_ == ClFence::Origin::host) {
      gates.push_back(fence.event_);
    } else if (&fence.queue_ != this) {
      gates = fence.queue_.gates().shut();
    } else if (is_in_order_) {
      continue;
    }
    events.push_back(&fence.queue_ != this ? fence.event_for_others() : fence.event());
    const std::scoped_lock lock{mutex_};
    for (const cl::Event& gate : gates) gates_.note(handle_, gate);
  }
  return events;
}

std::shared_ptr<const Fence> Queue::mark(Fences after) const {
  const std::vector<cl::Event> events = wait_list(after);
  if (!is_in_order_ && events.empty()) {
    // A marker with no events would wait for all earlier commands.
    cl::UserEvent done{context_};
    done.setStatus(CL_COMPLETE);
    return std::make_shared<const ClFence>(*this, std::move(done), ClFence::Origin::mark);
  }
  const std::scoped_lock lock{mutex_};
  mark_last_command();
  cl::Event marker;
  handle_.enqueueMarkerWithWaitList(&events, &marker);
  return std::make_shared<const ClFence>(*this, std::move(marker), ClFence::Origin::mark);
}

void Queue::mark_last_command() const {
  if (unmarked_.use_count() <= 1) return;
  handle_.enqueueMarkerWithWaitList(nullptr, &unmarked_->event_);
  unmarked_.reset();
}

std::shared_ptr<const Fence> Queue::fence_of(cl::Event event) const {
  return std::make_shared<const ClFence>(*this, std::move(event));
}

std::shared_ptr<const Fence> Queue::unmarked_fence() const {
  if (!unmarked_) unmarked_ = std::make_shared<ClFence>(*this, cl::Event{});
  return unmarked_;
}

std::vector<cl::Event> Queue::all_so_far() const {
  if (is_in_order_) return {};
  cl::Event marker;
  handle_.enqueueMarkerWithWaitList(nullptr, &marker);
  return {marker};
}

const cl::Event& ClFence::event() const {
  const std::scoped_lock lock{queue_.mutex_};
  if (event_() == nullptr) queue_.mark_last_command();
  return event_;
}

const cl::Event& ClFence::event_for_others() const {
  const cl::Event& marked = event();
  queue_.handle().flush();
  return marked;
}

void ClFence::wait() const {
  call_driver([&] { event().wait(); });
  queue_.check_launches();
}

bool ClFence::has_finished() const {
  // The status of a failed command is negative.
  return call_driver([&] { return event().getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>(); }) <=
         CL_COMPLETE;
}

double ClFence::seconds_since(const Fence& first) const {
  if (origin_ == Origin::mark) return 0;
  try {
    const cl_ulong start =
        static_cast<const ClFence&>(first).event_.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    const cl_ulong end = event_.getProfilingInfo<CL_PROFILING_COMMAND_END>();
    return static_cast<double>(end - start) * 1e-9;
  } catch (const cl::Error& error) {
    fail_on_device(describe(error) + ": timing needs a queue with CL_QUEUE_PROFILING_ENABLE");
  }
}

}  // namespace tw::runtime::opencl
