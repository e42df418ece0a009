#include "runtime/device/exit_watch.hpp"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/device/fork_watch.hpp"
#include "runtime/system/system.hpp"

namespace tw::runtime {
namespace {

class Watched {
 public:
  /// The instance is never destroyed, since static objects need it while they are destroyed.
  static Watched& all() {
    static auto* const instance = new Watched;
    return *instance;
  }

  void add(std::weak_ptr<Closable> object) {
    const std::scoped_lock lock{mutex_};
    std::erase_if(objects_, [](const auto& other) { return other.expired(); });
    objects_.push_back(std::move(object));
  }

  bool has_any() {
    const std::scoped_lock lock{mutex_};
    return std::ranges::any_of(objects_, [](const auto& object) { return !object.expired(); });
  }

  void close(bool can_compile) {
    if (is_forked_child()) return;
    // Closing one may add another.
    while (const std::shared_ptr<Closable> object = take_last()) object->close(can_compile);
  }

 private:
  std::shared_ptr<Closable> take_last() {
    const std::scoped_lock lock{mutex_};
    std::shared_ptr<Closable> object;
    for (; !object && !objects_.empty(); objects_.pop_back()) object = objects_.back().lock();
    return object;
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<Closable>> objects_;
};

/// Runs `Action` when the main thread ends, if this is the main thread. Its thread-local objects
/// are destroyed in reverse order of construction, and before any static one.
template <void (*Action)()>
bool at_end_of_main_thread() {
  struct Watch {
    ~Watch() { Action(); }
  };
  if (!system::is_main_thread()) return false;
  thread_local const Watch watch;
  return true;
}

void close_all() { Watched::all().close(true); }

/// The driver's thread-local state on the main thread was made after ours, so it is gone by now.
void close_all_on_new_thread() {
  if (!is_forked_child() && Watched::all().has_any()) std::thread{close_all}.join();
}

// The main thread may never open a device, but it is nearly always the one that loads the library.
[[maybe_unused]] const bool exit_is_watched = at_end_of_main_thread<close_all_on_new_thread>();

}  // namespace

void close_at_exit(std::weak_ptr<Closable> object) { Watched::all().add(std::move(object)); }

void watch_for_exit() {
  at_end_of_main_thread<close_all>();
  // This handles an exit from another thread. It runs before the existing static objects are
  // destroyed.
  (void)std::atexit([] { Watched::all().close(false); });
}

}  // namespace tw::runtime
