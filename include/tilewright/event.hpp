#pragma once

#include <memory>
#include <utility>

#include "tilewright/visibility.hpp"

namespace tw {

namespace runtime {
struct Internals;
class DeviceState;
struct Duration;
class Fence;
}  // namespace runtime

TILEWRIGHT_BEGIN_PUBLIC

/// A launch that may still be running. It is cheap to copy.
class Event {
 public:
  /// Copies stand for the same command.
  Event(const Event&) = default;
  /// Leaves the original with no command.
  Event(Event&&) = default;
  /// It swaps, so that the old fence is released before the old device.
  Event& operator=(Event other) noexcept {
    device_.swap(other.device_);
    fence_.swap(other.fence_);
    duration_.swap(other.duration_);
    return *this;
  }
  ~Event() = default;

  /// Blocks until the launch has finished, whatever has been put on its queue since.
  /// Throws if the device failed to run it.
  void wait() const;
  /// Waits, and returns how long the launch ran by the device's own clock. It must have been
  /// `timed()`.
  [[nodiscard]] double seconds() const;

 private:
  friend struct runtime::Internals;
  Event(std::shared_ptr<runtime::DeviceState> device, std::shared_ptr<const runtime::Fence> fence)
      : device_{std::move(device)}, fence_{std::move(fence)} {}

  std::shared_ptr<runtime::DeviceState> device_;
  std::shared_ptr<const runtime::Fence> fence_;
  std::shared_ptr<const runtime::Duration> duration_;  ///< Null unless the launch was timed.
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
