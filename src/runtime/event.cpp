#include "tilewright/event.hpp"

#include "runtime/backend.hpp"

namespace tw {

void Event::wait() const { fence_->wait(); }

double Event::seconds() const {
  wait();
  return fence_->seconds();
}

}  // namespace tw
