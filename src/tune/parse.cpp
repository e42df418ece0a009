#include "tune/parse.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <vector>

namespace tw::tune {
namespace {

constexpr int deepest_nesting = 100;  // Copying and printing recurse.

/// Of the byte with this offset.
std::string line_and_column(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1, line.size() + 1);
}

/// The parser's message, without its own prefix and position.
std::string problem_in(const Json::exception& error) {
  const std::string message = error.what();
  const std::size_t colon = message.find(": ");
  return as_utf8(colon == std::string::npos ? message : message.substr(colon + 2));
}

}  // namespace

Json parse(std::string_view text) {
  // The parser would take a zero byte for the end.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    throw Flaw{line_and_column(text, zero), "there is a zero byte; the file must be UTF-8 text"};
  }
  if (text.empty()) throw Flaw{"line 1, column 1", "it is empty"};

  std::istringstream stream{std::string{text}};
  const auto here = [&] {
    const std::streamoff consumed = stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    return line_and_column(text, consumed - 1);
  };
  std::vector<std::set<std::string>> keys;  // Of each open object.
  const auto inspect = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    using enum Json::parse_event_t;
    if (depth > deepest_nesting) throw Flaw{here(), "it is nested too deeply"};
    if (event == object_start) keys.emplace_back();
    if (event == object_end) keys.pop_back();
    if (event == key && !keys.back().insert(parsed.get<std::string>()).second) {
      throw Flaw{here(), fmt::format("the key {} comes twice", parsed.dump())};
    }
    return true;
  };
  try {
    return Json::parse(stream, inspect);
  } catch (const Json::parse_error& error) {
    throw Flaw{line_and_column(text, error.byte - 1), problem_in(error)};
  } catch (const Json::exception& error) {
    throw Flaw{here(), problem_in(error)};
  }
}

std::string as_utf8(const std::string& text) {
  return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace tw::tune
