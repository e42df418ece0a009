#pragma once

#include <cstdint>
#include <string>

namespace tw {
#pragma GCC visibility push(default)

/// Where a device keeps its compiled programs for later processes.
struct CacheFolder {
  /// If it is empty, programs are kept only in memory. A relative one is made absolute when set.
  std::string path{};
  std::int64_t max_bytes = 256'000'000;  ///< Beyond this, those used longest ago are removed.
};

/// Where the programs of a device have come from.
struct CacheStatistics {
  std::int64_t compiled = 0;  ///< From the driver's compiler.
  std::int64_t loaded = 0;    ///< From the folder, or from what was imported.
};

#pragma GCC visibility pop
}  // namespace tw
