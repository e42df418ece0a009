#include "runtime/device/fork_watch.hpp"

#include <pthread.h>

#include <atomic>

#include "runtime/backend.hpp"

namespace tw::runtime {
namespace {

// Asking for the process's id would add a system call to every launch.
std::atomic<bool> was_forked = false;

}  // namespace

bool is_forked_child() noexcept { return was_forked; }

void enter_driver() {
  [[maybe_unused]] static const int watch =
      pthread_atfork(nullptr, nullptr, [] { was_forked = true; });
  if (!was_forked) return;
  fail_on_device(
      "this process was forked after its parent had used a device, and drivers do not survive a "
      "fork: fork before the first Device is opened, or start the child with exec");
}

}  // namespace tw::runtime
