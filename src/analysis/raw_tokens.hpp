#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ir/op.hpp"

namespace tw::ir {

/// A word, a number or one character of punctuation. An operand is an empty token.
struct RawToken {
  std::string text;
  std::size_t piece;   ///< Which of the text's pieces it lies in, or follows.
  std::size_t offset;  ///< From the start of that piece.
};

/// The tokens of raw code in a language like C, without its comments, strings and characters.
[[nodiscard]] std::vector<RawToken> tokenise(const Text& code);

}  // namespace tw::ir
