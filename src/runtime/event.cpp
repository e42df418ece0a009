#include "tilewright/event.hpp"

#include "runtime/handles.hpp"

namespace tw {

void Event::wait() const {
  state_->fence->wait();
  state_->device->programs().save();
}

double Event::seconds() const {
  wait();
  return state_->fence->seconds();
}

}  // namespace tw
