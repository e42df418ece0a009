#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "runtime/allocation.hpp"
#include "runtime/device_state.hpp"
#include "runtime/handles.hpp"

namespace tw::runtime {

/// Keeps the launches that write a texture apart, on any thread and any kind of queue. One that is
/// staged copies all of the texture out and back, and would undo what another stored meanwhile.
class TextureTurn {
 public:
  /// For a launch that writes these `textures`, and waits for `after`.
  TextureTurn(DeviceState& device, std::span<const Allocation* const> textures, Fences after)
      : after_{after} {
    if (textures.empty()) return;
    lock_ = std::unique_lock{device.texture_mutex()};
    if (device.info().is_in_order) return;
    chained_ = textures;
    awaited_.assign(after.begin(), after.end());
    for (const Allocation* texture : textures) {
      if (texture->last_write) awaited_.push_back(texture->last_write);
    }
  }

  /// All that the launch must wait for.
  [[nodiscard]] Fences after() const { return chained_.empty() ? after_ : Fences{awaited_}; }

  void end_with(const std::shared_ptr<const Fence>& fence) const {
    for (const Allocation* texture : chained_) texture->last_write = fence;
  }

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  Fences after_;
  std::span<const Allocation* const> chained_;  ///< None where the queue keeps the order.
  FenceList awaited_;
};

}  // namespace tw::runtime
