#include "analysis/raw_tokens.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace tw::ir {
namespace {

bool is_word_letter(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// What opens a comment or a literal, and what closes it.
struct Enclosure {
  std::string_view opening;
  std::string_view closing;
  bool has_escapes;
};

constexpr std::array<Enclosure, 4> enclosures{
    {{"//", "\n", true}, {"/*", "*/", false}, {"\"", "\"", true}, {"'", "'", true}}};

class Tokeniser {
 public:
  /// An operand may stand inside a comment, so the state lasts from one piece to the next.
  void scan(std::string_view text, std::size_t piece) {
    for (std::size_t offset = 0; offset < text.size();) {
      const std::string_view rest = text.substr(offset);
      offset += inside_ != nullptr ? skip(rest) : take(rest, piece, offset);
    }
  }

  void add_operand(std::size_t piece, std::size_t offset) {
    if (inside_ == nullptr) tokens_.push_back({"", piece, offset});
  }

  [[nodiscard]] std::vector<RawToken> finish() && { return std::move(tokens_); }

 private:
  // These two give the number of characters that they have used.

  std::size_t skip(std::string_view rest) {
    if (rest.starts_with(inside_->closing)) return std::exchange(inside_, nullptr)->closing.size();
    return inside_->has_escapes && rest.starts_with('\\') ? 2 : 1;
  }

  std::size_t take(std::string_view rest, std::size_t piece, std::size_t offset) {
    for (const Enclosure& enclosure : enclosures) {
      if (!rest.starts_with(enclosure.opening)) continue;
      inside_ = &enclosure;
      return enclosure.opening.size();
    }
    if (std::string_view{" \t\r\n\v\f\\"}.find(rest.front()) != std::string_view::npos) return 1;
    const auto word = std::ranges::find_if_not(rest, is_word_letter) - rest.begin();
    const std::size_t length = std::max<std::size_t>(word, 1);
    tokens_.push_back({std::string{rest.substr(0, length)}, piece, offset});
    return length;
  }

  const Enclosure* inside_ = nullptr;
  std::vector<RawToken> tokens_;
};

}  // namespace

std::vector<RawToken> tokenise(const Text& code) {
  Tokeniser tokeniser;
  for (std::size_t piece = 0; piece < code.pieces.size(); ++piece) {
    tokeniser.scan(code.pieces[piece], piece);
    if (piece + 1 < code.pieces.size()) tokeniser.add_operand(piece, code.pieces[piece].size());
  }
  return std::move(tokeniser).finish();
}

}  // namespace tw::ir
