#include "runtime/launch/use_order.hpp"

namespace tw::runtime {

std::shared_ptr<UseOrder> TextureRegistry::writes_to(const Memory::Range& image) {
  const std::scoped_lock lock{mutex_};
  if (images_.size() >= next_sweep_) {
    std::erase_if(images_, [](const auto& entry) {
      const std::shared_ptr<UseOrder>& writes = entry.second;
      if (writes.use_count() > 1) return false;
      const std::scoped_lock use{writes->mutex};
      return !writes->last || writes->last->has_finished();
    });
    next_sweep_ = 2 * images_.size();
  }
  std::shared_ptr<UseOrder>& writes = images_[{image.owner, image.begin}];
  if (!writes) writes = std::make_shared<UseOrder>();
  return writes;
}

CommandChain::CommandChain(std::span<UseOrder* const> resources, Fences after, bool is_in_order)
    : resources_{resources}, is_in_order_{is_in_order}, dependencies_{after} {
  if (!is_in_order) {
    // Nothing may throw once a mutex is locked.
    earlier_uses_.reserve(after.size() + resources.size());
    earlier_uses_.assign(after.begin(), after.end());
  }
  for (UseOrder* resource : resources) {
    resource->mutex.lock();
    if (resource->last) earlier_uses_.push_back(resource->last);
  }
  if (!is_in_order) dependencies_ = earlier_uses_;
}

CommandChain::~CommandChain() {
  for (UseOrder* resource : resources_) {
    if (last_) resource->last = last_;
    resource->mutex.unlock();
  }
}

void CommandChain::append(const std::shared_ptr<const Fence>& command) {
  // An in-order queue needs no fence, and keeping one would cost an event.
  if (!is_in_order_) last_ = command;
  dependencies_ = is_in_order_ ? Fences{} : Fences{&last_, 1};
}

}  // namespace tw::runtime
