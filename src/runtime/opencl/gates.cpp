#include "runtime/opencl/gates.hpp"

#include <algorithm>

namespace tw::runtime::opencl {
namespace {

bool is_pending(const cl::Event& event) noexcept {
  cl_int status = CL_COMPLETE;
  clGetEventInfo(event(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  return status > CL_COMPLETE;
}

}  // namespace

void Gates::note(const cl::CommandQueue& queue, const cl::Event& event) {
  if (event.getInfo<CL_EVENT_COMMAND_TYPE>() != CL_COMMAND_USER || !is_pending(event)) return;
  std::erase_if(gates_, [](const Gate& gate) { return !is_pending(gate.event); });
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
    if (is_pending(gate.event)) return;
  }
  clFinish(queue());
}

void Gates::abandon() noexcept {
  for (Gate& gate : gates_) gate.event() = gate.earlier_commands() = nullptr;
}

}  // namespace tw::runtime::opencl
