#pragma once

#include <string>
#include <variant>
#include <vector>

#include "tune/entry.hpp"

namespace tw::tune {

[[nodiscard]] Settings defaults_of(const SearchSpace& space);

/// The defaults, and then every other combination of candidates that meets the constraints.
[[nodiscard]] std::vector<Settings> enumerate(const SearchSpace& space, SourceLocation location);

/// In how many members two configurations differ.
[[nodiscard]] int distance(const Settings& a, const Settings& b);

/// "m=64 n=128".
[[nodiscard]] std::string describe(const SearchSpace& space, const Settings& settings);

/// A whole number as an integer, and anything else as it is.
[[nodiscard]] Setting normalised(Setting setting);
[[nodiscard]] NamedSettings name(const SearchSpace& space, const Settings& settings);

/// The reverse, with defaults for the members that are missing; or else why it does not fit.
[[nodiscard]] std::variant<Settings, std::string> match(const SearchSpace& space,
                                                        const NamedSettings& named);

}  // namespace tw::tune
