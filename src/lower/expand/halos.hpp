#pragma once

#include "lower/expand/expansion.hpp"

namespace tw::passes {

/// Near a border, each slice that a statement takes of a load would apply the border again. This
/// emits `body` with a work-item's own copy of each such load in its place.
void with_copied_halos(Expansion& out, const Statement& statement,
                       const std::function<void()>& body);

}  // namespace tw::passes
