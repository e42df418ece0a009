#include "tilewright/event.hpp"

#include "runtime/handles.hpp"
#include "support/diagnostics.hpp"

namespace tw {

void Event::wait() const {
  runtime::enter_driver();
  state_->fence->wait();
  state_->device->programs().save();
}

double Event::seconds() const {
  const auto& [first, last] = state_->duration;
  if (!first) fail({}, "this event has no time: only those of `launcher.timed()(...)` have one");
  wait();
  return last->seconds_since(*first);
}

}  // namespace tw
