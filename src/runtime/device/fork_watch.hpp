#pragma once

#include <atomic>
#include <cstdint>

/// A driver's threads do not survive `fork`, and its locks stay as they were. So a child that
/// called the driver would wait for ever.
namespace tw::runtime {

enum class DriverUse : std::uint8_t { none, in_this_process, in_parent };

/// A flag, because asking for the process's id would add a system call to every launch.
inline constinit std::atomic<DriverUse> driver_use = DriverUse::none;

/// Whether this process was forked from one that had used a driver. It must not release the
/// driver's objects either.
[[nodiscard]] inline bool is_forked_child() noexcept { return driver_use == DriverUse::in_parent; }

/// Starts to watch for forks, or throws in a forked child.
void enter_driver_for_first_time();

/// Call this before using a driver, and before taking a lock that is held around one.
inline void enter_driver() {
  if (driver_use != DriverUse::in_this_process) [[unlikely]]
    enter_driver_for_first_time();
}

}  // namespace tw::runtime
