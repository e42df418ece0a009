#pragma once

#include <cstdint>
#include <source_location>
#include <stdexcept>
#include <string>

#include "tilewright/visibility.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// A place in the user's program. Functions take one as a defaulted last parameter.
using SourceLocation = std::source_location;

/// What the library throws, in every build type.
class Error : public std::runtime_error {
 public:
  /// Whose fault it is.
  enum class Kind : std::uint8_t {
    user,      ///< The program misused the library.
    device,    ///< The driver failed, or there is no device.
    internal,  ///< A bug in Tilewright.
  };

  /// `what()` is the `message`, after the `location` if there is one.
  Error(Kind kind, const std::string& message, SourceLocation location = {});

  /// Tells a misuse from a failure of the device or of the library.
  [[nodiscard]] Kind kind() const noexcept { return kind_; }
  /// The user's line, which `what()` starts with. Its `line()` is 0 where none applies.
  [[nodiscard]] const SourceLocation& location() const noexcept { return location_; }

 private:
  Kind kind_;
  SourceLocation location_;
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
