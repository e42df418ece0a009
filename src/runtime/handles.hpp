#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "runtime/device/device_state.hpp"
#include "runtime/memory/allocation.hpp"
#include "runtime/memory/placeholder.hpp"
#include "tilewright/device.hpp"

/// Connects the public handles to the objects behind them.
namespace tw::runtime {

class Scratch;

/// The commands from whose start to whose end an event measures. Both are null if it is not timed.
struct Duration {
  std::shared_ptr<const Fence> first{};
  std::shared_ptr<const Fence> last{};
};

struct LaunchOptions {
  std::vector<Event> after{};
  std::optional<Window> window{};
  std::shared_ptr<Scratch> scratch{};
  bool is_timed = false;
};

/// Reaches the private parts of the public handles.
struct Internals {
  static Device make_device(std::unique_ptr<Backend> backend) {
    return Device{DeviceState::open(std::move(backend))};
  }
  static Tensor make_tensor(TensorState state) {
    return Tensor{std::make_shared<const TensorState>(std::move(state))};
  }
  static Event make_event(std::shared_ptr<DeviceState> device, std::shared_ptr<const Fence> fence) {
    return {std::move(device), std::move(fence)};
  }
  static Event make_event(std::shared_ptr<DeviceState> device, std::shared_ptr<const Fence> fence,
                          Duration duration) {
    Event event{std::move(device), std::move(fence)};
    if (duration.first) event.duration_ = std::make_shared<const Duration>(std::move(duration));
    return event;
  }
  static Launcher make_launcher(std::shared_ptr<Launchable> kernel) {
    return {std::move(kernel), {}};
  }
  static PreparedLaunch make_prepared(std::shared_ptr<const CommandList> commands,
                                      std::vector<Event> after, bool is_timed) {
    return {std::move(commands), std::move(after), is_timed};
  }

  static const std::shared_ptr<Launchable>& kernel(const Launcher& launcher) {
    return launcher.kernel_;
  }
  static const LaunchOptions& options(const Launcher& launcher) { return *launcher.options_; }
  static DeviceState& state(const Device& device) { return *device.state_; }
  static const TensorState& state(const Tensor& tensor) { return *tensor.state_; }
  static DeviceState& device(const Tensor& tensor) { return *tensor.state_->allocation->device; }
  static DeviceState& device(const Event& event) { return *event.device_; }
  static const std::shared_ptr<const Fence>& fence(const Event& event) { return event.fence_; }
};

/// Those of every API, with a problem for each driver that did not load.
[[nodiscard]] Offers list_all_offers();

[[nodiscard]] inline Backend& backend_of(const Device& device) {
  return Internals::state(device).backend();
}
[[nodiscard]] inline const Memory& memory_of(const Tensor& tensor) {
  const Allocation& allocation = *Internals::state(tensor).allocation;
  if (allocation.is_placeholder) refuse_placeholder();
  return *allocation.memory;
}

/// Makes an `Object` whose pointer also keeps `device` alive. A kernel cannot hold its device by
/// itself, since the device has kernels of its own.
template <class Object, class... Arguments>
[[nodiscard]] std::shared_ptr<Object> make_on_device(DeviceState& device,
                                                     Arguments&&... arguments) {
  struct Holder {
    std::shared_ptr<DeviceState> device;
    std::optional<Object> object;
  };
  const auto holder = std::make_shared<Holder>();
  holder->device = device.shared_from_this();
  return {holder, &holder->object.emplace(device, std::forward<Arguments>(arguments)...)};
}

/// Returns a tensor in a host's buffer of `bytes`. `lender` is released once no tensor uses that.
[[nodiscard]] Tensor adopt_buffer(const Device& device, std::unique_ptr<Memory> memory,
                                  std::size_t bytes, DataType type, const TensorGeometry& geometry,
                                  TensorFormat format, SourceLocation location,
                                  std::shared_ptr<const void> lender = {});

/// Returns a tensor in a host's `image`. Throws unless that is the image which `shape` needs.
[[nodiscard]] Tensor adopt_image(const Device& device, std::unique_ptr<Memory> memory,
                                 const ImageShape& image, const Shape& shape,
                                 SourceLocation location);

using FenceList = std::vector<std::shared_ptr<const Fence>>;

/// Returns the fences of the `events` that `device` can wait for, and waits for the others itself.
[[nodiscard]] FenceList fences_for(const DeviceState& device, std::span<const Event> events);

}  // namespace tw::runtime
