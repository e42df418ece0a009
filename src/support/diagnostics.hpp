#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>

#include "tilewright/data_type.hpp"
#include "tilewright/error.hpp"

namespace tw {

[[noreturn]] void fail_with(SourceLocation location, fmt::string_view text, fmt::format_args args);

/// Reports misuse at the user's line.
template <class... Args>
[[noreturn]] void fail(SourceLocation location, fmt::format_string<Args...> text, Args&&... args) {
  fail_with(location, text, fmt::make_format_args(args...));
}

/// Reports a broken invariant of the library itself.
[[noreturn]] void fail_internally(std::string_view message,
                                  SourceLocation location = SourceLocation::current());

inline void expect(bool invariant, const char* message,
                   SourceLocation location = SourceLocation::current()) {
  if (!invariant) fail_internally(message, location);
}

/// "[2, ?, 4]", with a question mark for a dynamic extent.
[[nodiscard]] std::string to_string(const Shape& shape);

}  // namespace tw
