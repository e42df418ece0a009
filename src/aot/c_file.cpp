#include "aot/c_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>

namespace tw::aot {

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto letter = static_cast<unsigned char>(text[at]);
    if (letter == '\n') {
      literal += at + 1 < text.size() ? "\\n\"\n    \"" : "\\n";
    } else if (letter < ' ' || letter > '~') {
      literal += fmt::format("\\{:03o}", letter);
    } else {
      // Two question marks would start a trigraph.
      const bool is_special =
          letter == '"' || letter == '\\' || (letter == '?' && literal.back() == '?');
      literal += fmt::format("{}{}", is_special ? "\\" : "", text[at]);
    }
  }
  return literal + '"';
}

std::string c_integer(std::int64_t value) {
  return value == std::numeric_limits<std::int64_t>::min() ? "INT64_MIN" : fmt::to_string(value);
}

std::string c_enumerator(DataType type) {
  std::string name = "TW_";
  for (const char letter : name_of(type))
    name += letter >= 'a' ? static_cast<char>(letter - 'a' + 'A') : letter;
  return name;
}

std::string c_list(const std::vector<std::string>& items, std::string_view filler) {
  return fmt::format("{{{}{}}}", fmt::join(items, ", "), items.empty() ? filler : "");
}

std::string c_list(const Shape& numbers) {
  return fmt::format("{{{}{}}}", fmt::join(numbers, ", "), numbers.empty() ? "0" : "");
}

std::string CFile::define(const std::string& stem, const std::string& before,
                          const std::string& after) {
  const int known = count_slots(stem);
  const int number = slot(stem, before + after);
  std::string name = fmt::format("tw_{}_{}", stem, number);
  if (number == known) text_ += fmt::format("static {} {}{}\n", before, name, after);
  return name;
}

std::string CFile::define_array(const std::string& stem, const std::string& type,
                                const std::vector<std::string>& items, std::string_view filler) {
  return define(stem, "const " + type,
                fmt::format("[] = {{\n    {}{}}};", fmt::join(items, ",\n    "),
                            items.empty() ? filler : ""));
}

int CFile::slot(const std::string& kind, const std::string& key) {
  return slots_[kind].try_emplace(key, count_slots(kind)).first->second;
}

int CFile::count_slots(const std::string& kind) const {
  const auto found = slots_.find(kind);
  return found == slots_.end() ? 0 : static_cast<int>(found->second.size());
}

}  // namespace tw::aot
