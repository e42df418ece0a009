#include "runtime/build_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <vector>

namespace tw::runtime {
namespace {

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

/// Returns the line number in "input.cl:12:5: error", "0:12(5): error" or "0(12) : error", or 0.
std::size_t line_named_by(std::string_view message) {
  const char* end = message.data() + message.size();
  for (std::size_t at = 0; at < message.size(); ++at) {
    if (message[at] != ':' && message[at] != '(') continue;
    std::size_t number = 0;
    const auto [next, error] = std::from_chars(message.data() + at + 1, end, number);
    const bool is_place = next != end && (*next == ':' || *next == '(' || *next == ')');
    if (error == std::errc{} && is_place) return number;
  }
  return 0;
}

}  // namespace

std::string annotate_build_log(std::string_view log, std::string_view source) {
  const std::vector<std::string_view> code = lines_of(source);
  std::string text;
  for (const std::string_view message : lines_of(log)) {
    text += fmt::format("{}\n", message);
    // Other lines quote the source, or are notes on the driver's own headers.
    const bool is_error = message.find("error") != std::string_view::npos ||
                          message.find("ERROR") != std::string_view::npos;
    const std::size_t number = is_error ? line_named_by(message) : 0;
    if (number >= 1 && number <= code.size()) {
      text += fmt::format("{:5} | {}\n", number, code[number - 1]);
    }
  }
  return text;
}

}  // namespace tw::runtime
