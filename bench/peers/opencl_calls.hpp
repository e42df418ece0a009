#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <fmt/format.h>

#include <memory>
#include <stdexcept>
#include <string_view>
#include <type_traits>

namespace bench {

inline void check(int status, std::string_view call) {
  if (status != 0) throw std::runtime_error{fmt::format("{} gave status {}", call, status)};
}

/// An OpenCL object, with the function that releases it.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

/// Calls one of OpenCL's `clCreate` functions, whose last parameter receives the status.
template <class Handle>
Owned<Handle> create(std::string_view call, auto* make, cl_int (*release)(Handle),
                     auto... arguments) {
  cl_int status = CL_SUCCESS;
  Owned<Handle> object{make(arguments..., &status), release};
  check(status, call);
  return object;
}

}  // namespace bench
