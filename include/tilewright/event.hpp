#pragma once

#include <memory>
#include <utility>

namespace tw {

namespace runtime {
struct Access;
struct EventState;
}  // namespace runtime

#pragma GCC visibility push(default)

/// A launch that may still be running. Cheap to copy.
class Event {
 public:
  /// Blocks until the launch has finished, whatever has been put on its queue since.
  /// Throws if the device failed to run it.
  void wait() const;
  /// How long it ran, by the device's own clock. Waits for it first. It needs `Launcher::timed`.
  [[nodiscard]] double seconds() const;

 private:
  friend struct runtime::Access;
  explicit Event(std::shared_ptr<const runtime::EventState> state) : state_{std::move(state)} {}

  std::shared_ptr<const runtime::EventState> state_;
};

#pragma GCC visibility pop
}  // namespace tw
