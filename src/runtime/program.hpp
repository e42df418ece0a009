#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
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

  /// The code's own report, and then the driver's figures.
  [[nodiscard]] std::string report(SourceLocation location);

 private:
  [[nodiscard]] cl::Program build(const std::string& source, SourceLocation location) const;
  void build_once(SourceLocation location);
  void bind(cl::Kernel& kernel, std::span<const ir::LaunchArgument> arguments) const;
  void refresh_scratch(std::span<const ir::LaunchArgument> arguments);
  [[nodiscard]] std::optional<std::string> ask_ptxas(SourceLocation location) const;
  [[noreturn]] void explain_failed_launch(const cl::Error& error, SourceLocation location) const;

  std::shared_ptr<const DeviceState> device_;
  GeneratedKernel code_;
  std::mutex mutex_;  ///< An OpenCL kernel holds its arguments, so launches take turns.
  cl::Program program_;
  cl::Kernel kernel_;

  // These are null if the code has no setup function.
  cl::Kernel setup_;
  cl::Buffer scratch_;
  /// The tensors' parameters when the setup function last ran.
  std::optional<std::vector<std::uint64_t>> scratch_describes_;
};

}  // namespace tw::runtime
