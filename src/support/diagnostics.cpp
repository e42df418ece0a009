#include "support/diagnostics.hpp"

namespace tw {
namespace {

std::string with_location(const std::string& message, SourceLocation location) {
  if (location.line() == 0) return message;
  return fmt::format("{}:{}: {}", location.file_name(), location.line(), message);
}

}  // namespace

Error::Error(Kind kind, const std::string& message, SourceLocation location)
    : std::runtime_error{with_location(message, location)}, kind_{kind}, location_{location} {}

void fail_with(SourceLocation location, fmt::string_view text, fmt::format_args args) {
  throw Error{Error::Kind::user, fmt::vformat(text, args), location};
}

void fail_internally(std::string_view message, SourceLocation location) {
  throw Error{Error::Kind::internal, "internal error in Tilewright, please report it: " +
                                         with_location(std::string{message}, location)};
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const std::int64_t extent : shape) {
    if (!text.empty()) text += ", ";
    text += extent == dynamic ? "?" : fmt::format("{}", extent);
  }
  return "[" + text + "]";
}

}  // namespace tw
