#pragma once

#include "runtime/backend.hpp"

namespace tw::runtime::opencl {

/// Of all platforms.
[[nodiscard]] Offers list_offers();

}  // namespace tw::runtime::opencl
