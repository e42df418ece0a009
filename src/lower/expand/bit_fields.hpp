#pragma once

#include <optional>

#include "lower/expand/expansion.hpp"

namespace tw::passes {

/// Where some elements of a tile were shifted out of the words of another.
struct BitFields {
  Id words;
  Points points;               ///< By element: its word.
  std::vector<Affine> shifts;  ///< By element: the first of its bits in that word.
  int width;                   ///< So many low bits of each element come from there.
  bool is_whole = false;       ///< The others are zero.
};

/// Sees through views, casts, shifts and the mask of a nibble to a tile of the type `word`.
[[nodiscard]] std::optional<BitFields> find_bit_fields(Expansion& out, Id tile,
                                                       const Points& points, DataType word);

}  // namespace tw::passes
