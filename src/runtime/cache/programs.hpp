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
  struct Slot {
    Key key{};
    std::mutex mutex;  ///< Held while it is built, and while its binary is taken.
    std::unique_ptr<Program> program;
    std::atomic<bool> is_new = false;  ///< It was compiled, and has not been launched.
    std::uint64_t last_use = 0;
  };

  explicit Programs(Backend& backend);

  /// Its program is there.
  [[nodiscard]] std::shared_ptr<Slot> get(const GeneratedKernel& code);
  std::shared_ptr<const Fence> launch(const std::shared_ptr<Slot>& slot, const Dispatch& dispatch) {
    return slot->is_new ? launch_new(slot, dispatch) : slot->program->launch(dispatch);
  }

  /// Writes the new programs whose first launch has finished. No sooner: PoCL makes the machine
  /// code then. It costs next to nothing if there are none.
  void save() noexcept {
    if (has_unsaved_) save_finished();
  }

  void set_folder(CacheFolder folder);
  [[nodiscard]] CacheFolder folder() const;
  [[nodiscard]] CacheStatistics statistics() const { return {compiled_, loaded_}; }

  [[nodiscard]] Bytes export_all();
  /// Gives the number of entries before the first damaged one.
  int import_all(std::span<const std::byte> bytes);

 private:
  using FirstLaunch = std::pair<std::shared_ptr<Slot>, std::shared_ptr<const Fence>>;

  [[nodiscard]] std::shared_ptr<Slot> slot_for(const Key& key);
  std::shared_ptr<const Fence> launch_new(const std::shared_ptr<Slot>& slot, Dispatch dispatch);
  void save_finished() noexcept;
  void forget_oldest_unused();
  [[nodiscard]] std::unique_ptr<Program> load(const GeneratedKernel& code, const Key& key);
  [[nodiscard]] std::vector<std::shared_ptr<Slot>> take_finished();

  Backend& backend_;
  std::atomic<std::int64_t> compiled_ = 0;
  std::atomic<std::int64_t> loaded_ = 0;
  std::atomic<bool> has_unsaved_ = false;

  mutable std::mutex mutex_;  ///< Guards what follows, and each slot's `last_use`.
  CacheFolder folder_;
  std::map<Key, std::shared_ptr<Slot>> slots_;
  std::uint64_t uses_ = 0;
  std::map<Key, Bytes> imported_;
  std::vector<FirstLaunch> unsaved_;
};

}  // namespace tw::runtime::cache
