#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "ir/launch.hpp"
#include "runtime/state.hpp"
#include "tilewright/generated_kernel.hpp"

namespace tw::runtime {

/// One generated source, which the driver builds at its first launch.
class Program {
 public:
  /// Throws if the device does not allow the code's group size.
  Program(std::shared_ptr<const DeviceState> device, GeneratedKernel code, SourceLocation location);

  [[nodiscard]] const GeneratedKernel& code() const { return code_; }

  /// The arguments have been checked, and each tensor's `buffer` points to a `Buffer`.
  [[nodiscard]] cl::Event enqueue(std::span<const ir::LaunchArgument> arguments,
                                  const std::array<std::int64_t, 3>& groups,
                                  const std::vector<cl::Event>& after, SourceLocation location);

 private:
  [[nodiscard]] cl::Kernel build(SourceLocation location) const;
  void bind(std::span<const ir::LaunchArgument> arguments);
  [[noreturn]] void explain_failed_launch(const cl::Error& error, SourceLocation location) const;

  std::shared_ptr<const DeviceState> device_;
  GeneratedKernel code_;
  std::mutex mutex_;  ///< An OpenCL kernel holds its arguments, so launches take turns.
  cl::Kernel kernel_;
};

}  // namespace tw::runtime
