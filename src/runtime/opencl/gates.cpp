#include "runtime/opencl/gates.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

// NOLINTBEGIN(bugprone-exception-escape): every OpenCL library has the functions that these call.
namespace tw::runtime::opencl {
namespace {

cl_int status_of(const cl::Event& event) noexcept {
  cl_int status = CL_COMPLETE;
  clGetEventInfo(event(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  return status;
}

bool is_pending(const cl::Event& event) noexcept { return status_of(event) > CL_COMPLETE; }

/// Waits for a host's command to start, and returns whether it has. OpenCL cannot tell whether it
/// waits for a user event, so one that stays queued for long is taken to do so.
bool starts_soon(const cl::Event& event) noexcept {
  constexpr std::chrono::seconds patience{2};
  cl_command_queue queue = nullptr;
  clGetEventInfo(event(), CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue),
                 static_cast<void*>(&queue), nullptr);
  if (queue == nullptr) return !is_pending(event);  // It is a user event.
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (status_of(event) > CL_RUNNING) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  return true;
}

}  // namespace

void Gates::note(const cl::CommandQueue& queue, const cl::Event& event) {
  if (!is_pending(event)) return;
  while (!gates_.empty() && !is_pending(gates_.front().event)) gates_.pop_front();
  if (std::ranges::any_of(gates_, [&](const Gate& gate) { return gate.event() == event(); }))
    return;
  cl::Event marker;
  queue.enqueueMarkerWithWaitList(nullptr, &marker);
  gates_.push_back({event, marker});
}

std::vector<cl::Event> Gates::shut() const {
  std::vector<cl::Event> events;
  for (const Gate& gate : gates_) {
    if (is_pending(gate.event)) events.push_back(gate.event);
  }
  return events;
}

void Gates::finish_ungated(const cl::CommandQueue& queue) const noexcept {
  for (const Gate& gate : gates_) {
    if (!is_pending(gate.event)) continue;
    clWaitForEvents(1, &gate.earlier_commands());
    if (!starts_soon(gate.event)) return;
  }
  clFinish(queue());
}

void Gates::abandon() noexcept {
  for (Gate& gate : gates_) gate.event() = gate.earlier_commands() = nullptr;
}

}  // namespace tw::runtime::opencl
// NOLINTEND(bugprone-exception-escape)
