#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "tilewright/error.hpp"
#include "tilewright/event.hpp"

namespace tw {

namespace runtime {
struct Internals;
class CommandList;
}  // namespace runtime

TILEWRIGHT_BEGIN_PUBLIC

class Device;

/// A launch that is ready to run any number of times, from `Launcher::prepare`. Its arguments are
/// checked, its programs are built and its scratch memory is allocated. It never changes, and it
/// keeps its tensors alive. Copies are cheap, and any thread may call it.
class PreparedLaunch {
 public:
  /// Enqueues the launch, which works on what its tensors hold when it runs.
  Event operator()(SourceLocation location = SourceLocation::current()) const;

  /// Returns a copy that also waits for `events`, which may come from any device.
  [[nodiscard]] PreparedLaunch after(const std::vector<Event>& events) const;
  /// Returns a copy whose events have `seconds()`.
  [[nodiscard]] PreparedLaunch timed() const;

 private:
  friend struct runtime::Internals;
  friend class LaunchList;
  PreparedLaunch(std::shared_ptr<const runtime::CommandList> commands, std::vector<Event> after,
                 bool is_timed)
      : commands_{std::move(commands)}, after_{std::move(after)}, is_timed_{is_timed} {}

  [[nodiscard]] static PreparedLaunch join(const Device& device,
                                           const std::vector<PreparedLaunch>& launches,
                                           SourceLocation location);

  std::shared_ptr<const runtime::CommandList> commands_;
  std::vector<Event> after_;
  bool is_timed_;
};

/// Prepared launches that one call replays in order, on an out-of-order queue too. The call's event
/// stands for all of them, and its `seconds()` run from the start of the first to the end of the
/// last. A list is a prepared launch itself, so it can be part of another.
class LaunchList : public PreparedLaunch {
 public:
  /// Throws unless all `launches` belong to `device`. The list waits for all their events before it
  /// starts.
  LaunchList(const Device& device, const std::vector<PreparedLaunch>& launches,
             SourceLocation location = SourceLocation::current())
      : PreparedLaunch{join(device, launches, location)} {}
};

TILEWRIGHT_END_PUBLIC
}  // namespace tw
