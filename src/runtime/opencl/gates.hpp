#pragma once

#include <list>
#include <vector>

#include "runtime/opencl/api.hpp"

namespace tw::runtime::opencl {

/// The host's events that a queue's commands wait for. Each is a user event or may stand behind
/// one. The host may set that late or never, so no destructor may wait for the commands behind it.
class Gates {
 public:
  /// Notes that the next command of `queue` waits for `event`.
  void note(const cl::CommandQueue& queue, const cl::Event& event);
  /// Returns the events that have not completed.
  [[nodiscard]] std::vector<cl::Event> shut() const;
  /// Waits for the commands of an in-order `queue`, up to the first that such an event holds up.
  void finish_ungated(const cl::CommandQueue& queue) const noexcept;
  /// Forgets its events without releasing them.
  void abandon() noexcept;

 private:
  struct Gate {
    cl::Event event;
    cl::Event earlier_commands;
  };

  std::list<Gate> gates_;  ///< In the order of their commands.
};

}  // namespace tw::runtime::opencl
