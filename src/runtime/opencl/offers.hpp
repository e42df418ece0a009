#pragma once

#include "runtime/backend.hpp"

namespace tw::runtime::opencl {

/// Lists the devices of all platforms.
[[nodiscard]] Offers list_offers();

}  // namespace tw::runtime::opencl
