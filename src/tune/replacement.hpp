#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

/// Files that several processes read and replace. Failures throw `std::system_error`.
namespace tw::tune {

/// Nothing if there is no such file.
[[nodiscard]] std::optional<std::string> read_whole(const std::filesystem::path& file);

/// The sole right to replace a file, among all threads and processes.
///
/// The lock is on FILE.lock, which takes the new text and is then renamed. So readers need no lock,
/// and a writer that is killed leaves only a file that the next one uses again.
class Replacement {
 public:
  /// Waits for its turn.
  explicit Replacement(const std::filesystem::path& file);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  /// Gives the file this text, all at once, and keeps its permissions.
  void commit(std::string_view text);

 private:
  std::filesystem::path file_;
  std::filesystem::path draft_;
  int descriptor_ = -1;
  bool is_committed_ = false;
};

}  // namespace tw::tune
