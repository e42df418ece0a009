#pragma once

#include "lower/expand/expansion.hpp"
#include "lower/expand/version.hpp"

namespace tw::passes {

/// Computes the elements of a `reinterpret` at `points`. Where narrow elements are only masked,
/// shifted and added, it works on all those of a word at once.
[[nodiscard]] Id compute_words(Expansion& out, const Op& reinterpret, const Points& points,
                               const Version& version);

}  // namespace tw::passes
