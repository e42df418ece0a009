#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "tilewright/target.hpp"

/// What the names that a driver gives its GPU say of it.
namespace tw::runtime {

/// What a driver's names for a GPU or its maker contain.
inline constexpr std::array<std::pair<std::string_view, Target::Vendor>, 11> vendor_marks{{
    {"Adreno", Target::Vendor::adreno},
    {"QUALCOMM", Target::Vendor::adreno},
    {"Mali", Target::Vendor::mali},
    {"Immortalis", Target::Vendor::mali},
    {"PowerVR", Target::Vendor::powervr},
    {"Imagination", Target::Vendor::powervr},
    {"NVIDIA", Target::Vendor::nvidia},
    {"AMD", Target::Vendor::amd},
    {"Advanced Micro Devices", Target::Vendor::amd},
    {"Intel", Target::Vendor::intel},
    {"Apple", Target::Vendor::apple},
}};

[[nodiscard]] Target::Vendor vendor_named_by(std::string_view names);

/// Whether a driver's list of extensions, which has spaces between them, has this one.
[[nodiscard]] bool is_among(std::string_view extension, std::string_view list);

/// As `Target::generation` counts.
[[nodiscard]] int generation_named_by(Target::Vendor vendor, std::string_view names);

}  // namespace tw::runtime
