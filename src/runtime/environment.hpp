#pragma once

#include <cstdlib>
#include <string_view>

namespace tw::runtime {

/// Returns an environment variable, or an empty string if it is not set.
[[nodiscard]] inline std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace tw::runtime
