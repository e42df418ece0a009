#include "tilewright/prepared_launch.hpp"

#include "runtime/errors.hpp"
#include "runtime/launch/commands.hpp"
#include "support/diagnostics.hpp"

namespace tw {

Event PreparedLaunch::operator()(SourceLocation location) const {
  runtime::DeviceState& device = commands_->device();
  return runtime::blame(location, [&] {
    device.programs().save();  // A host may never call one of our waits.
    return commands_->enqueue(fences_for(device, after_), is_timed_, location);
  });
}

PreparedLaunch PreparedLaunch::after(const std::vector<Event>& events) const {
  PreparedLaunch copy = *this;
  copy.after_.insert(copy.after_.end(), events.begin(), events.end());
  return copy;
}

PreparedLaunch PreparedLaunch::timed() const { return {commands_, after_, true}; }

PreparedLaunch PreparedLaunch::join(const Device& device,
                                    const std::vector<PreparedLaunch>& launches,
                                    SourceLocation location) {
  auto commands = std::make_shared<runtime::CommandList>(runtime::Internals::state(device));
  std::vector<Event> after;
  for (std::size_t number = 0; number < launches.size(); ++number) {
    const PreparedLaunch& launch = launches[number];
    if (&launch.commands_->device() != &commands->device())
      fail(location, "launch {} of the list was prepared for another Device", number);
    commands->append(launch.commands_);
    after.insert(after.end(), launch.after_.begin(), launch.after_.end());
  }
  return {std::move(commands), std::move(after), false};
}

}  // namespace tw
