#pragma once

#include <vector>

#include "runtime/backend.hpp"

namespace tw::runtime::opencl {

/// The devices of all platforms, the best first.
[[nodiscard]] std::vector<Offer> list_offers();

}  // namespace tw::runtime::opencl
