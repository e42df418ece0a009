#pragma once

#include <vector>

#include "runtime/opencl/abilities.hpp"
#include "runtime/opencl/probe_kernel.hpp"

namespace tw::runtime::opencl {

/// A kernel that multiplies every pair of types that one kind of instruction takes. Its bytes
/// include those at which a sum would saturate.
class ProductProbe {
 public:
  ProductProbe(const Target& target, ProductPath path);

  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const GeneratedKernel& code() const { return code_; }
  [[nodiscard]] LaunchPlan plan() const;
  [[nodiscard]] ProbeKernel::Memories memories() const;
  [[nodiscard]] bool is_right(const ProbeKernel::Memories& memories) const;

  struct Product {
    DataType lhs;
    DataType rhs;
    int rows;
    int mask = 0xff;  ///< The bits that it keeps of the rhs.
  };

 private:
  std::vector<Product> products_;
  Kernel kernel_;
  GeneratedKernel code_;
};

}  // namespace tw::runtime::opencl
