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
  if (!state_->timed)
    fail({}, "this event has no time: only those of `launcher.timed()(...)` have one");
  wait();
  return state_->timed->seconds();
}

}  // namespace tw
