#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "runtime/discovery.hpp"
#include "tilewright/launcher.hpp"

/// What the public handles hold. Each keeps its device alive, so they may die in any order.
namespace tw::runtime {

struct DeviceState {
  explicit DeviceState(DeviceInfo device);
  DeviceState(const DeviceState&) = delete;
  DeviceState& operator=(const DeviceState&) = delete;
  ~DeviceState();

  DeviceInfo info;
  Target target;
  cl::Context context;
  cl::CommandQueue queue;  ///< In order, with profiling.
};

struct Buffer {
  std::shared_ptr<const DeviceState> device;
  cl::Buffer memory;
  std::int64_t elements;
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
