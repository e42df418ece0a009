#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "runtime/abilities.hpp"
#include "runtime/discovery.hpp"
#include "tilewright/launcher.hpp"

/// What the public handles hold. Each keeps its device alive, so they may die in any order.
namespace tw::runtime {

struct DeviceState {
  explicit DeviceState(DeviceInfo device);
  DeviceState(const DeviceState&) = delete;
  DeviceState& operator=(const DeviceState&) = delete;
  ~DeviceState();

  /// `reported` and what probes add to it. The first call runs them.
  [[nodiscard]] const Target& target() const;
  /// A number that no other buffer of this device has had.
  [[nodiscard]] std::uint64_t new_buffer_id() const { return buffers_made_++; }

  DeviceInfo info;
  Target reported;
  Disabled disabled;
  cl::Context context;
  cl::CommandQueue queue;  ///< In order, with profiling.

 private:
  mutable std::once_flag probed_;
  mutable Target target_;
  mutable std::atomic<std::uint64_t> buffers_made_ = 0;
};

struct Buffer {
  std::shared_ptr<const DeviceState> device;
  cl::Buffer memory;
  std::int64_t elements;
  std::uint64_t id;  ///< Unlike an address or a handle, it is never used again.
};

struct EventState {
  std::shared_ptr<const DeviceState> device;
  cl::Event event;
  bool is_marker;  ///< It stands for a launch with nothing to run.
};

/// The runtime's way into the public handles.
struct Access {
  static Tensor make_tensor(Buffer buffer, DataType type, const Shape& shape) {
    return {std::make_shared<const Buffer>(std::move(buffer)), type, shape};
  }
  static Event make_event(EventState state) {
    return Event{std::make_shared<const EventState>(std::move(state))};
  }
  static Launcher make_launcher(std::shared_ptr<CompiledKernel> kernel) {
    return Launcher{std::move(kernel)};
  }

  static const Buffer& buffer(const Tensor& tensor) { return *tensor.buffer_; }
  static const EventState& state(const Event& event) { return *event.state_; }
  static const std::variant<Scalar, Tensor>& value(const Argument& argument) {
    return argument.value_;
  }
};

}  // namespace tw::runtime
