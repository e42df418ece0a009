#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace examples {

/// Throws an error that starts with the file's path.
template <class... Arguments>
[[noreturn]] void reject(const std::string& path, fmt::format_string<Arguments...> reason,
                         Arguments&&... arguments) {
  throw std::runtime_error{path + ": " +
                           fmt::format(reason, std::forward<Arguments>(arguments)...)};
}

}  // namespace examples
