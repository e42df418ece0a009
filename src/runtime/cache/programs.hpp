#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "runtime/cache/entry.hpp"
#include "tilewright/cache.hpp"

namespace tw::runtime::cache {

/// The programs of one device. Each comes from the first of these that has it: memory, what was
/// imported, the folder, the driver's compiler.
class Programs {
 public:
  /// One source's program.
  struct Cached {
    Key key{};
    std::mutex mutex;  ///< It is held while the program is built, and while its binary is taken.
    std::unique_ptr<Program> program;
    std::atomic<bool> is_new = false;  ///< It was compiled, and has not been launched.
    std::uint64_t last_use = 0;
  };

  explicit Programs(Backend& backend);

  /// Returns the program for `code`, which is loaded or built if memory does not have it.
  [[nodiscard]] std::shared_ptr<Cached> get(const GeneratedKernel& code);
  std::shared_ptr<const Fence> launch(const std::shared_ptr<Cached>& cached,
                                      const Dispatch& dispatch) {
    return cached->is_new ? launch_new(cached, dispatch) : cached->program->launch(dispatch);
  }

  /// Saves the new programs whose first launch has finished, which is when PoCL has made their
  /// machine code. It costs next to nothing if there are none.
  void save() noexcept {
    if (has_unsaved_) save_finished();
  }

  void set_folder(CacheFolder folder);
  [[nodiscard]] CacheFolder folder() const;
  [[nodiscard]] CacheStatistics statistics() const { return {compiled_, loaded_}; }

  [[nodiscard]] Bytes export_all();
  /// Returns the number of entries before the first damaged one.
  int import_all(std::span<const std::byte> bytes);

 private:
  using FirstLaunch = std::pair<std::shared_ptr<Cached>, std::shared_ptr<const Fence>>;

  [[nodiscard]] std::shared_ptr<Cached> find_or_add(const Key& key);
  std::shared_ptr<const Fence> launch_new(const std::shared_ptr<Cached>& cached, Dispatch dispatch);
  void save_finished() noexcept;
  void forget_oldest_unused();
  [[nodiscard]] std::unique_ptr<Program> load(const GeneratedKernel& code, const Key& key);
  [[nodiscard]] std::vector<std::shared_ptr<Cached>> take_finished();

  Backend& backend_;
  std::atomic<std::int64_t> compiled_ = 0;
  std::atomic<std::int64_t> loaded_ = 0;
  std::atomic<bool> has_unsaved_ = false;

  mutable std::mutex mutex_;  ///< Guards what follows, and each program's `last_use`.
  CacheFolder folder_;
  std::map<Key, std::shared_ptr<Cached>> programs_;
  std::uint64_t uses_ = 0;
  std::map<Key, Bytes> imported_;
  std::vector<FirstLaunch> unsaved_;
};

}  // namespace tw::runtime::cache
