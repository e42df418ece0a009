#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "print/dialect.hpp"

namespace tw::print {

/// Any text as letters, digits and single underscores, starting with a letter.
[[nodiscard]] std::string to_identifier(std::string_view text);

/// Hands out identifiers that differ from all that are in scope.
class Names {
 public:
  explicit Names(const Dialect& dialect) : dialect_{dialect} {}

  /// One that resembles `wish`.
  [[nodiscard]] std::string take(std::string_view wish);
  /// Never hands this one out from now on.
  void avoid(std::string name) { in_scope_.insert(std::move(name)); }

  [[nodiscard]] std::size_t mark() const { return taken_.size(); }
  /// Frees the names that were taken since `mark`.
  void release(std::size_t mark);

 private:
  struct Taken {
    std::string name;
    std::string stem;
    int earlier_count;
  };

  const Dialect& dialect_;
  std::vector<Taken> taken_;
  std::unordered_set<std::string> in_scope_;
  std::unordered_map<std::string, int> counts_;
};

}  // namespace tw::print
