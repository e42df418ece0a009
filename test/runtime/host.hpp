#pragma once

#include <chrono>
#include <future>

#include "runtime/fixtures.hpp"
#include "runtime/opencl/api.hpp"
#include "tilewright/opencl.hpp"

namespace tw::test {

/// A program with OpenCL objects of its own.
struct Host {
  explicit Host(cl_command_queue_properties properties = 0) : queue{context, id, properties} {}

  [[nodiscard]] cl::Buffer buffer(Floats values, cl_mem_flags flags = CL_MEM_READ_WRITE) const {
    return {context, flags | CL_MEM_COPY_HOST_PTR, values.size() * sizeof(float), values.data()};
  }
  [[nodiscard]] Floats read(const cl::Buffer& buffer,
                            const std::vector<cl::Event>& after = {}) const {
    Floats values(buffer.getInfo<CL_MEM_SIZE>() / sizeof(float));
    queue.enqueueReadBuffer(buffer, CL_TRUE, 0, values.size() * sizeof(float), values.data(),
                            &after);
    return values;
  }

  cl::Device id{opencl::device_of(device()), true};
  cl::Context context{id};
  cl::CommandQueue queue;
};

inline cl::Event event_for_host(const Event& event) {
  return cl::Event{opencl::event_of(event), true};
}

/// Whether `action` ends while `gate` is not set. It is set afterwards, so a failure is no hang.
template <class Action>
bool ends_before(cl::UserEvent& gate, const Action& action) {
  std::future<void> end = std::async(std::launch::async, action);
  const bool has_ended = end.wait_for(std::chrono::minutes{1}) == std::future_status::ready;
  gate.setStatus(CL_COMPLETE);
  end.get();
  return has_ended;
}

}  // namespace tw::test
