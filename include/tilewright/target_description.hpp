#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "tilewright/target.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// Every member of `target`, as JSON. `tilewright info --json` prints this for a device.
[[nodiscard]] std::string describe_target(const Target& target);

/// Reads such a description. One that is broken is an error that names the field.
[[nodiscard]] Target parse_target(std::string_view description,
                                  SourceLocation location = SourceLocation::current());
/// The same from a file, in UTF-8 or, as PowerShell saves it, in UTF-16.
[[nodiscard]] Target load_target(const std::filesystem::path& file,
                                 SourceLocation location = SourceLocation::current());

TILEWRIGHT_END_PUBLIC
}  // namespace tw
