#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "runtime/device/device_state.hpp"
#include "runtime/memory/allocation.hpp"
#include "tilewright/device.hpp"

/// Between the public handles and a back end's objects.
namespace tw::runtime {

class Scratch;

struct EventState {
  std::shared_ptr<DeviceState> device;
  std::shared_ptr<const Fence> fence;
  std::shared_ptr<const Fence> timed;  ///< The command whose time it gives, if it gives any.
};

struct LaunchOptions {
  std::vector<Event> after{};
  std::optional<Window> window{};
  std::shared_ptr<Scratch> scratch{};
  bool is_timed = false;
};

struct Access {
  static Device make_device(std::unique_ptr<Backend> backend) {
    return Device{DeviceState::open(std::move(backend))};
  }
  static Tensor make_tensor(TensorState state) {
    return Tensor{std::make_shared<const TensorState>(std::move(state))};
  }
  static Event make_event(DeviceState& device, std::shared_ptr<const Fence> fence,
                          std::shared_ptr<const Fence> timed = {}) {
    return Event{std::make_shared<const EventState>(
        EventState{device.shared_from_this(), std::move(fence), std::move(timed)})};
  }
  static Launcher make_launcher(std::shared_ptr<CompiledKernel> kernel) {
    return {std::move(kernel), {}};
  }

  static DeviceState& state(const Device& device) { return *device.state_; }
  static const TensorState& state(const Tensor& tensor) { return *tensor.state_; }
  static DeviceState& device(const Tensor& tensor) { return *tensor.state_->allocation->device; }
  static DeviceState& device(const Event& event) { return *event.state_->device; }
  static const std::shared_ptr<const Fence>& fence(const Event& event) {
    return event.state_->fence;
  }
};

[[nodiscard]] inline Backend& backend_of(const Device& device) {
  return Access::state(device).backend();
}
[[nodiscard]] inline const Memory& memory_of(const Tensor& tensor) {
  return *Access::state(tensor).allocation->memory;
}

/// A tensor in a host's buffer of `bytes`. `lender` is released once no tensor uses that.
[[nodiscard]] Tensor adopt_buffer(const Device& device, std::unique_ptr<Memory> memory,
                                  std::size_t bytes, DataType type, const TensorGeometry& geometry,
                                  TensorFormat format, SourceLocation location,
                                  std::shared_ptr<const void> lender = {});

/// A tensor in a host's `image`. Throws unless that is the image which `shape` needs.
[[nodiscard]] Tensor adopt_image(const Device& device, std::unique_ptr<Memory> memory,
                                 const ImageShape& image, const Shape& shape,
                                 SourceLocation location);

using FenceList = std::vector<std::shared_ptr<const Fence>>;

/// Those of `events` that the commands of `device` can wait for. The host waits for the others.
[[nodiscard]] FenceList fences_for(const DeviceState& device, std::span<const Event> events);

}  // namespace tw::runtime
