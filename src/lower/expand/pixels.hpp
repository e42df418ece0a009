#pragma once

#include "lower/expand/expansion.hpp"
#include "lower/expand/version.hpp"

/// A statement computes one channel of several pixels at a time. If the pixels have no gaps between
/// them, it moves them as whole vectors, and shuffles the channels apart or together.
namespace tw::passes {

/// The version in which all pixels that the statement moves are moved so.
[[nodiscard]] Version version_for_packed_pixels(const Expansion& out, const Statement& statement);
/// Whether that version applies at run time. False if it moves no pixels.
[[nodiscard]] Id has_packed_pixels(Expansion& out, const Version& version);

/// What a load gives at `points`, or `no_id` if they are not one channel of whole, packed vectors.
[[nodiscard]] Id load_channel(Expansion& out, Id id, const Points& points, const Version& version);

/// Emits a statement that stores packed pixels, and says whether it is one.
[[nodiscard]] bool store_pixels(Expansion& out, const Statement& statement, const Version& version);

}  // namespace tw::passes
