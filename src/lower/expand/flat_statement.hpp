#pragma once

#include "lower/expand/expansion.hpp"

/// Rows that are not whole vectors make poor vectors. But if they follow one another in memory, an
/// element-wise store or write and its loads can be taken as one long row.
namespace tw::passes {

/// Whether the statement is such a one, with such rows.
[[nodiscard]] bool gains_from_flattening(const Expansion& out, const Statement& statement);

/// Whether, at run time, each of its accesses has no gap between its rows. In a group, each must
/// also start on a whole vector.
[[nodiscard]] Id has_adjacent_rows(Expansion& out, const Statement& statement);

/// Emits it for that case. All its accesses must lie inside their tensors.
void expand_flat(Expansion& out, const Statement& statement);

}  // namespace tw::passes
