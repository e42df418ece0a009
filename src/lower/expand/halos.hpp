#pragma once

#include "lower/expand/expansion.hpp"

namespace tw::passes {

/// Near a border, each slice that a statement takes of a load would apply the border again. This
/// makes a work-item its own copy of each such load, and gives those by load.
[[nodiscard]] std::map<Id, TileStorage> copy_halos(Expansion& out, const Statement& statement);

}  // namespace tw::passes
