#pragma once

#include <filesystem>
#include <optional>
#include <string>

/// Files that several processes read and replace. Failures throw `std::system_error`.
namespace tw::tune {

/// Nothing if there is no such file.
[[nodiscard]] std::optional<std::string> read_whole(const std::filesystem::path& file);

/// Returns the file that a link leads to, which need not exist yet, and makes its folder. Renaming
/// on to the link would replace the link.
[[nodiscard]] std::filesystem::path prepare_to_replace(std::filesystem::path file);

}  // namespace tw::tune
