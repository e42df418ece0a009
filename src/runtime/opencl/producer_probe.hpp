#pragma once

#include "runtime/opencl/probe_kernel.hpp"

namespace tw::runtime::opencl {

/// One persistent group, whose producer gives up its registers and whose parts multiply in turn.
class ProducerProbe {
 public:
  explicit ProducerProbe(const Target& target);

  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] static LaunchFacts facts();
  [[nodiscard]] const GeneratedKernel& code() const { return code_; }
  [[nodiscard]] LaunchPlan plan() const;
  [[nodiscard]] static ProbeKernel::Memories memories();
  [[nodiscard]] static bool is_right(const ProbeKernel::Memories& memories);

 private:
  Target target_;
  Kernel kernel_;
  GeneratedKernel code_;
};

}  // namespace tw::runtime::opencl
