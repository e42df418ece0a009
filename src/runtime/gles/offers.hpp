#pragma once

#include "runtime/backend.hpp"

namespace tw::runtime::gles {

/// Lists at most one device. Learning its name takes a context, so this loads the driver.
[[nodiscard]] Offers list_offers();

}  // namespace tw::runtime::gles
