#pragma once

#include <string>
#include <vector>

#include "tune/entry.hpp"

/// The texts by which a tuning file tells searches apart.
namespace tw::tune {

/// Shipped files hold these two, so their spelling never changes.
[[nodiscard]] std::string name_with_formula(const SearchSpace& space);
[[nodiscard]] Key key_of(const Device& device, const std::string& kernel,
                         const std::vector<Argument>& arguments);

/// A change in the spelling of these two costs only a new search.
[[nodiscard]] Conditions conditions_of(const Device& device, const Kernel& by_default,
                                       const std::vector<Argument>& arguments,
                                       const TuningOptions& options);
[[nodiscard]] std::string fingerprint_of(const Kernel& kernel);

}  // namespace tw::tune
