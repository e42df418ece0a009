#pragma once

#include <vector>

#include "tune/tuning_file.hpp"

namespace tw::tune {

/// Where the file has the configuration to use. That under a kernel's plain name serves each
/// formula that has none of its own.
[[nodiscard]] Key key_in_use(const Device& device, const TuningFile& file, const SearchSpace& space,
                             const std::vector<Argument>& arguments);

/// The configuration of `entry`, which must have one. Throws if it does not fit `space`.
[[nodiscard]] Settings configuration_in(const Entry& entry, const TuningFile& file, const Key& key,
                                        const SearchSpace& space, SourceLocation location);

/// What `Tuner::tune` does.
[[nodiscard]] TuningResult<Settings> search(const Device& device, TuningFile& file,
                                            const SearchSpace& space,
                                            const std::vector<Argument>& arguments,
                                            const TuningOptions& options, SourceLocation location);

}  // namespace tw::tune
