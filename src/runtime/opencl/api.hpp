#pragma once

#include "runtime/opencl/loader.hpp"

// The bindings get a namespace of their own. A host's copy has other settings, and calls the loader
// that it links, so the linker must not take one for the other.
#define cl tilewright_cl
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>  // IWYU pragma: export
#undef cl

#include <string>

#include "runtime/backend.hpp"
#include "runtime/device/fork_watch.hpp"

namespace tw {
namespace cl = tilewright_cl;
}

namespace tw::runtime::opencl {

/// Returns a text such as "clCreateBuffer failed with CL_INVALID_BUFFER_SIZE".
[[nodiscard]] std::string describe(const cl::Error& error);

/// Runs `calls`, and reports a failure of the driver as a `tw::Error`.
template <class Calls>
decltype(auto) call_driver(const Calls& calls, SourceLocation location = {}) {
  enter_driver();
  try {
    return calls();
  } catch (const cl::Error& error) {
    fail_on_device(describe(error), location);
  }
}

}  // namespace tw::runtime::opencl
