#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tilewright/data_type.hpp"

/// Kernels as C99. The files in c/ go into every generated source, and read the tables that the
/// code here writes.
namespace tw::aot {

/// A literal that means `text`, whatever is in that.
[[nodiscard]] std::string c_string(std::string_view text);
[[nodiscard]] std::string c_integer(std::int64_t value);
/// "TW_F32"
[[nodiscard]] std::string c_enumerator(DataType type);
/// The initialiser of an array. C has no empty ones, so that gets `filler`.
[[nodiscard]] std::string c_list(const std::vector<std::string>& items, std::string_view filler);
[[nodiscard]] std::string c_list(const Shape& numbers);

/// The static definitions of a source. Targets and variants share many, so each text stands once.
class CFile {
 public:
  /// Defines `static BEFORE NAME AFTER` unless that is there, and returns its name.
  std::string define(const std::string& stem, const std::string& before, const std::string& after);
  /// Defines a constant array, with a line for each of its `items`.
  std::string define_array(const std::string& stem, const std::string& type,
                           const std::vector<std::string>& items, std::string_view filler);
  /// Numbers the different `keys` of one `kind` from 0.
  int slot(const std::string& kind, const std::string& key);
  [[nodiscard]] int count_slots(const std::string& kind) const;

  [[nodiscard]] const std::string& text() const { return text_; }

  /// The most that one call has, and then that one stage has.
  struct Room {
    int stages = 0;
    int temporaries = 0;
    std::size_t memories = 0;
    std::size_t scalar_bytes = 0;
  } room;

 private:
  std::map<std::string, std::map<std::string, int>> slots_;
  std::string text_;
};

}  // namespace tw::aot
