#pragma once

#include <optional>

#include "runtime/cache/entry.hpp"
#include "tilewright/cache.hpp"

/// Stores entries as files, which any number of processes share with no lock. A problem with the
/// folder or its files is never an error.
namespace tw::runtime::cache {

/// Makes the path absolute, so that it survives a change of the working directory.
[[nodiscard]] CacheFolder made_absolute(CacheFolder folder);

/// Reads TILEWRIGHT_CACHE_DIR, TILEWRIGHT_CACHE_MB and the XDG variables.
[[nodiscard]] CacheFolder folder_from_environment();

[[nodiscard]] inline bool is_on(const CacheFolder& folder) {
  return !folder.path.empty() && folder.max_bytes > 0;
}

/// Returns the binary, if it is there and intact.
[[nodiscard]] std::optional<Bytes> read(const CacheFolder& folder, const Key& key);

/// Writes `entry`, and then removes the least recently used entries until the rest fit.
void write(const CacheFolder& folder, const Entry& entry);

}  // namespace tw::runtime::cache
