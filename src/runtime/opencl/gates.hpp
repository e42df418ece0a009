#pragma once

#include <list>
#include <vector>

#include "runtime/opencl/api.hpp"

namespace tw::runtime::opencl {

/// The user events that a queue's commands wait for. The host may set one late or never, so no
/// destructor may wait for the commands behind it.
class Gates {
 public:
  /// The next command of `queue` waits for `event`, which may be of any kind.
  void note(const cl::CommandQueue& queue, const cl::Event& event);
  /// Those that have not been set.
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
