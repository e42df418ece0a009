#pragma once

#include "lower/expand/expansion.hpp"

/// A statement computes one channel of several pixels at a time. If the pixels have no gaps between
/// them, it moves them as whole vectors, and shuffles the channels apart or together.
namespace tw::passes {

/// Whether, at run time, all pixels that the statement moves can be moved so. False if it moves
/// none.
[[nodiscard]] Id has_packed_pixels(Expansion& out, const Statement& statement);

/// For that case: what a load gives at `points`, or `no_id` if they are not one channel of whole
/// vectors.
[[nodiscard]] Id load_channel(Expansion& out, Id id, const Points& points);

/// For that case: emits a statement that stores pixels, and says whether it is one.
[[nodiscard]] bool store_pixels(Expansion& out, const Statement& statement);

}  // namespace tw::passes
