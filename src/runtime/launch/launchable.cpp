#include "runtime/launch/launchable.hpp"

#include "runtime/launch/plan.hpp"

namespace tw::runtime {

Event Launchable::launch(std::span<const Argument> arguments, const LaunchOptions& options,
                         SourceLocation location) {
  Plan plan{device_, Plan::Purpose::launch_once};
  add_to(plan, arguments, options.window, location);
  return launch(plan, options, location);
}

Event Launchable::launch(Plan& plan, const LaunchOptions& options, SourceLocation location) {
  plan.wait_for(options.after);
  const CommandList& commands = plan.record(scratch_for(options), location);
  return commands.enqueue(fences_for(device_, plan.events()), options.is_timed, location);
}

}  // namespace tw::runtime
