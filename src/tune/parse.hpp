#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace tw::tune {

/// Keeps the order of keys, so that a save changes no more lines than it must.
using Json = nlohmann::ordered_json;

/// What is wrong with a file's text. Its reader adds the file's name.
struct Flaw {
  std::string place;
  std::string problem;
};

/// Throws a `Flaw`, also for valid JSON of which a save would lose a part.
[[nodiscard]] Json parse(std::string_view text);

/// `text` with U+FFFD for whatever is not UTF-8.
[[nodiscard]] std::string as_utf8(const std::string& text);

}  // namespace tw::tune
