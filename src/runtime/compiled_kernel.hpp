#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/program.hpp"
#include "tilewright/kernel.hpp"
#include "tilewright/launch_facts.hpp"

namespace tw::runtime {

/// A kernel's variants on one device: a program for each set of launch facts that has been seen.
class CompiledKernel {
 public:
  /// Generates the likeliest variant, so that errors of lowering come at once.
  CompiledKernel(std::shared_ptr<const DeviceState> device, Kernel kernel, Target target);

  [[nodiscard]] const std::shared_ptr<const DeviceState>& device() const { return device_; }
  [[nodiscard]] const ir::Signature& signature() const;

  /// The program for arguments that have been checked. It lives as long as this object.
  [[nodiscard]] Program& program_for(std::span<const ir::LaunchArgument> arguments,
                                     SourceLocation location);

 private:
  struct Variant {
    LaunchFacts facts;
    Program* program;
  };

  [[nodiscard]] LaunchFacts without_useless(LaunchFacts facts) const;
  Program& add_variant(const LaunchFacts& facts);

  std::shared_ptr<const DeviceState> device_;
  Kernel kernel_;
  Target target_;
  std::int64_t size_limit_;

  std::mutex mutex_;
  std::vector<Variant> variants_;
  std::vector<std::unique_ptr<Program>> programs_;  ///< No two have the same code.
};

}  // namespace tw::runtime
