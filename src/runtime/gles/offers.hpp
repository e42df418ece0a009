#pragma once

#include "runtime/backend.hpp"

namespace tw::runtime::gles {

/// At most one. It takes a context to learn its name, so this loads the driver.
[[nodiscard]] Offers list_offers();

}  // namespace tw::runtime::gles
