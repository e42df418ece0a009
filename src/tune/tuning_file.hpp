#pragma once

#include <filesystem>
#include <functional>
#include <mutex>

#include "tune/document.hpp"

namespace tw::tune {

/// A tuning file that other threads and processes use too. With an empty path it is only in memory.
/// Its errors name the file, and leave it as it was.
class TuningFile {
 public:
  TuningFile(const std::filesystem::path& path, SourceLocation location);

  void reload(SourceLocation location);
  /// As it was when it was last read or saved.
  [[nodiscard]] Entry get(const Key& key) const;
  [[nodiscard]] std::vector<Key> keys() const;
  /// Reads the file, changes one entry and saves it, while no one else can. Gives the entry as
  /// saved.
  Entry update(const Key& key, const std::function<void(Entry&)>& change, SourceLocation location);

  /// For a configuration that is well formed, but does not fit the program's struct.
  [[noreturn]] void reject(const Key& key, const std::string& problem,
                           SourceLocation location) const;

 private:
  [[nodiscard]] Document read(SourceLocation location) const;
  [[noreturn]] void report(const Flaw& flaw, SourceLocation location) const;

  std::filesystem::path path_;
  mutable std::mutex mutex_;
  Document document_;
};

}  // namespace tw::tune
