#include "tilewright/event.hpp"

#include "runtime/state.hpp"

namespace tw {

void Event::wait() const {
  runtime::call_driver([&] { state_->event.wait(); });
}

double Event::seconds() const {
  wait();
  if (state_->is_marker) return 0;
  return runtime::call_driver([&] {
    const cl_ulong start = state_->event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    const cl_ulong end = state_->event.getProfilingInfo<CL_PROFILING_COMMAND_END>();
    return static_cast<double>(end - start) * 1e-9;
  });
}

}  // namespace tw
