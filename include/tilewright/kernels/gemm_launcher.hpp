#pragma once

#include <memory>
#include <vector>

#include "tilewright/device.hpp"
#include "tilewright/kernels/gemm.hpp"

namespace tw::kernels {
#pragma GCC visibility push(default)

/// Multiplies matrices of any shape, with the kernels that suit each. A result with too few blocks
/// to fill the device is summed in parts along K. Copies share their kernels, and any thread may
/// call it.
class Gemm {
 public:
  /// Each kernel is compiled when a shape first needs it.
  explicit Gemm(Device device, GemmOptions options = {},
                SourceLocation location = SourceLocation::current());

  /// `rest` are the arguments that the options add. The event is that of the last launch.
  Event operator()(const Tensor& a, const Tensor& b, const Tensor& c,
                   const std::vector<Argument>& rest = {},
                   SourceLocation location = SourceLocation::current()) const;

  /// A copy whose launches also wait for `events`, as `Launcher::after` does.
  [[nodiscard]] Gemm after(const std::vector<Event>& events) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
  std::vector<Event> after_;
};

#pragma GCC visibility pop
}  // namespace tw::kernels
