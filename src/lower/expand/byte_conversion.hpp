#pragma once

#include "lower/expand/elements.hpp"

namespace tw::passes {

/// Where casts from bytes to floats are slow, computes such a cast from the bits, and a subtraction
/// of a zero point along with it. Gives `no_id` for any other operation.
Id convert_bytes(Expansion& out, Elements& elements, const Op& op, const Points& points);

}  // namespace tw::passes
