#pragma once

#include <optional>

#include "runtime/cache/entry.hpp"
#include "tilewright/cache.hpp"

/// Entries as files, which any number of processes share with no lock. Nothing that is wrong with
/// the folder or its files is an error.
namespace tw::runtime::cache {

/// The same folder, even after the program has changed its directory.
[[nodiscard]] CacheFolder made_absolute(CacheFolder folder);

/// From TILEWRIGHT_CACHE_DIR, TILEWRIGHT_CACHE_MB and the XDG variables.
[[nodiscard]] CacheFolder folder_from_environment();

[[nodiscard]] inline bool is_on(const CacheFolder& folder) {
  return !folder.path.empty() && folder.max_bytes > 0;
}

/// The binary, if it is there and intact.
[[nodiscard]] std::optional<Bytes> read(const CacheFolder& folder, const Key& key);

/// Then removes the entries that were used longest ago, until the rest fit.
void write(const CacheFolder& folder, const Entry& entry);

}  // namespace tw::runtime::cache
