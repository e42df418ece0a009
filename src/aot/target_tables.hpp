#pragma once

#include <string>
#include <vector>

#include "aot/c_file.hpp"
#include "tilewright/target.hpp"

namespace tw::aot {

/// A target as some drivers need it. Which of them runs the code is known only when it is opened.
struct Build {
  Target target;
  unsigned drivers;  ///< A bit for each, by its place in `define_drivers`.
};

/// One for each set of faults among the drivers that can run `target`.
[[nodiscard]] std::vector<Build> builds_for(const Target& target);

/// These define arrays of `tw_driver` and `tw_target`, and return their names.
[[nodiscard]] std::string define_drivers(CFile& file);
[[nodiscard]] std::string define_targets(CFile& file, const std::vector<Target>& targets);

}  // namespace tw::aot
