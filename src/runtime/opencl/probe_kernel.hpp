#pragma once

#include <cstddef>
#include <vector>

#include "tilewright/generate.hpp"

namespace tw::runtime::opencl {

/// A small kernel that takes every fast path which a target allows, with its arguments and the
/// values that it must give. The compiler lowers it as any other, so it tries the very instructions
/// that users' kernels get.
class ProbeKernel {
 public:
  using Memories = std::vector<std::vector<std::byte>>;

  explicit ProbeKernel(const Target& target);

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] static LaunchFacts facts();
  [[nodiscard]] const GeneratedKernel& code() const { return code_; }
  [[nodiscard]] LaunchPlan plan() const;
  /// What each argument's buffer holds before the launch.
  [[nodiscard]] static Memories memories();
  /// Whether they hold afterwards what they should.
  [[nodiscard]] bool is_right(const Memories& memories) const;

 private:
  Target target_;
  Kernel kernel_;
  GeneratedKernel code_;
};

}  // namespace tw::runtime::opencl
