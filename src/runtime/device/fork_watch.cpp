#include "runtime/device/fork_watch.hpp"

#include "runtime/backend.hpp"
#include "runtime/system/system.hpp"

namespace tw::runtime {

void enter_driver_for_first_time() {
  [[maybe_unused]] static const bool is_watching = [] {
    system::call_after_fork([] { driver_use = DriverUse::in_parent; });
    driver_use = DriverUse::in_this_process;
    return true;
  }();
  if (!is_forked_child()) return;
  fail_on_device(
      "this process was forked after its parent had used a device, and drivers do not survive a "
      "fork: fork before the first Device is opened, or start the child with exec");
}

}  // namespace tw::runtime
