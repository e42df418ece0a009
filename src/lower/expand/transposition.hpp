#pragma once

#include <optional>

#include "lower/expand/expansion.hpp"
#include "lower/expand/version.hpp"

namespace tw::passes {

/// A statement whose sources are contiguous along one axis, and its destination along another. It
/// takes blocks of a few vectors, and transposes each in registers.
struct Transposition {
  layout::Digit read;     ///< One vector of the sources.
  layout::Digit written;  ///< One of the destination.
};

[[nodiscard]] std::optional<Transposition> find_transposition(const Expansion& out,
                                                              const Statement& statement);

void expand_transposition(Expansion& out, const Statement& statement, const Transposition& how,
                          const Version& version);

}  // namespace tw::passes
