#pragma once

#include <memory>
#include <utility>

namespace tw {

namespace runtime {
struct Access;
class DeviceState;
class Fence;
}  // namespace runtime

/// A launch that may still be running. Cheap to copy.
class Event {
 public:
  /// Blocks until the launch has finished. Throws if the device failed to run it.
  void wait() const;
  /// How long it ran, by the device's own clock. Waits for it first.
  [[nodiscard]] double seconds() const;

 private:
  friend struct runtime::Access;
  Event(std::shared_ptr<runtime::DeviceState> device, std::shared_ptr<const runtime::Fence> fence)
      : device_{std::move(device)}, fence_{std::move(fence)} {}

  std::shared_ptr<runtime::DeviceState> device_;
  std::shared_ptr<const runtime::Fence> fence_;
};

}  // namespace tw
