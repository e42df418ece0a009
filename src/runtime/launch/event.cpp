#include "tilewright/event.hpp"

#include "runtime/handles.hpp"
#include "support/diagnostics.hpp"

namespace tw {

void Event::wait() const {
  runtime::enter_driver();
  fence_->wait();
  device_->programs().save();
}

double Event::seconds() const {
  if (!duration_)
    fail({}, "this event has no time: only those of `launcher.timed()(...)` have one");
  wait();
  return duration_->last->seconds_since(*duration_->first);
}

}  // namespace tw
