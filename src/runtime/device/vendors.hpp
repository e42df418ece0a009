#pragma once

#include <string_view>

#include "tilewright/target.hpp"

/// What the names that a driver gives its GPU say of it.
namespace tw::runtime {

[[nodiscard]] Target::Vendor vendor_named_by(std::string_view names);

/// As `Target::generation` counts.
[[nodiscard]] int generation_named_by(Target::Vendor vendor, std::string_view names);

}  // namespace tw::runtime
