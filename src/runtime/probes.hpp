#pragma once

#include "runtime/abilities.hpp"
#include "runtime/discovery.hpp"

namespace tw::runtime {

/// Probes that run kernels on `device`, once they are called. They neither throw nor print.
[[nodiscard]] Probes probes_for(const DeviceInfo& device);

}  // namespace tw::runtime
