#include "print/names.hpp"

#include <fmt/format.h>

namespace tw::print {
namespace {

constexpr std::size_t longest_stem = 48;

// Not <cctype>, which follows the locale.
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_alphanumeric(char letter) {
  return is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

}  // namespace

std::string to_identifier(std::string_view text) {
  std::string identifier;
  for (const char letter : text.substr(0, longest_stem)) {
    if (is_alphanumeric(letter)) {
      identifier += letter;
    } else if (!identifier.empty() && identifier.back() != '_') {
      identifier += '_';
    }
  }
  if (identifier.ends_with('_')) identifier.pop_back();
  return identifier.empty() || is_digit(identifier.front()) ? "v" + identifier : identifier;
}

std::string Names::take(std::string_view wish) {
  std::string stem = to_identifier(wish);
  if (dialect_.is_reserved(stem)) stem = "v_" + stem;
  int& count = counts_[stem];
  const int earlier_count = count;
  std::string name;
  while (name.empty() || !in_scope_.insert(name).second) {
    name = count == 0 ? stem : fmt::format("{}_{}", stem, count);
    ++count;
  }
  taken_.push_back({name, std::move(stem), earlier_count});
  return name;
}

void Names::release(std::size_t mark) {
  for (; taken_.size() > mark; taken_.pop_back()) {
    in_scope_.erase(taken_.back().name);
    counts_[taken_.back().stem] = taken_.back().earlier_count;
  }
}

}  // namespace tw::print
