#pragma once

#include "runtime/backend.hpp"
#include "runtime/gles/context.hpp"

namespace tw::runtime::gles {

[[nodiscard]] BackendInfo describe_driver(Context& context);

}  // namespace tw::runtime::gles
