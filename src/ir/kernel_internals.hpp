#pragma once

#include <memory>
#include <utility>

#include "ir/function.hpp"
#include "tilewright/kernel.hpp"

namespace tw {

/// The library's way into a `Kernel`.
struct KernelInternals {
  static Kernel wrap(ir::Function function) {
    return Kernel{std::make_shared<const ir::Function>(std::move(function))};
  }
  static const ir::Function& function(const Kernel& kernel) { return *kernel.function_; }
  static std::shared_ptr<const ir::Function> share(const Kernel& kernel) {
    return kernel.function_;
  }
};

}  // namespace tw
