#pragma once

#include <cstdint>
#include <string>

#include "tilewright/visibility.hpp"

namespace tw {
TILEWRIGHT_BEGIN_PUBLIC

/// Where a device keeps its compiled programs for later processes.
struct CacheFolder {
  /// If it is empty, programs are kept only in memory. A relative one is made absolute when set.
  std::string path{};
  std::int64_t max_bytes = 256'000'000;  ///< Beyond this, the least recently used go.
};

/// Where the programs of a device have come from.
struct CacheStatistics {
  std::int64_t compiled = 0;  ///< The driver compiled this many.
  std::int64_t loaded = 0;    ///< This many came from the folder or from an import.
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
