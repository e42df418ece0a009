#pragma once

#include <string>

#include "runtime/opencl/discovery.hpp"

namespace tw::runtime::opencl {

/// Builds a program that was made from `source`, and may replace it. If that throws, `program` has
/// the log.
void build_program(cl::Program& program, const std::string& source, const DeviceInfo& device);

}  // namespace tw::runtime::opencl
