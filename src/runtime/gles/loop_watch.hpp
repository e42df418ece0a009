#pragma once

#include <string>

#include "runtime/gles/memory.hpp"

namespace tw::runtime::gles {

/// llvmpipe lets a work-item run 65,535 iterations of all its loops together. After that it
/// silently leaves each loop after one iteration. This class turns that into an error.
class LoopWatch {
 public:
  /// The context must be current, here and in `check`.
  explicit LoopWatch(Context& context);

  /// Returns `source` with one more loop at its end, which detects the limit.
  [[nodiscard]] static std::string instrument(std::string source);
  void arm() const;
  /// Throws if a dispatch since `arm` reached the limit.
  void check() const;

 private:
  Buffer counter_;
};

}  // namespace tw::runtime::gles
