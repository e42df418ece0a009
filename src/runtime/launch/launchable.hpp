#pragma once

#include <span>

#include "runtime/handles.hpp"
#include "runtime/launch/scratch.hpp"

namespace tw::runtime {

class Plan;

/// What copies of a `Launcher` share: one kernel, or a kernel of several stages.
class Launchable {
 public:
  explicit Launchable(DeviceState& device) : device_{device}, scratch_{device} {}
  virtual ~Launchable() = default;

  [[nodiscard]] DeviceState& device() const { return device_; }
  /// The scratch memory of launches with these options: the host's, or else its own.
  [[nodiscard]] Scratch& scratch_for(const LaunchOptions& options) {
    return options.scratch ? *options.scratch : scratch_;
  }

  /// Checks `arguments`, and appends the stages of their launch to `plan`.
  virtual void add_to(Plan& plan, std::span<const Argument> arguments,
                      const std::optional<Window>& window, SourceLocation location) = 0;
  /// Prepares a launch and enqueues it once.
  virtual Event launch(std::span<const Argument> arguments, const LaunchOptions& options,
                       SourceLocation location);

 protected:
  Event launch(Plan& plan, const LaunchOptions& options, SourceLocation location);

 private:
  DeviceState& device_;
  Scratch scratch_;
};

}  // namespace tw::runtime
