#pragma once

#include <string>

#include "runtime/gles/memory.hpp"

namespace tw::runtime::gles {

/// llvmpipe lets a work-item take 65,535 turns of all its loops together. After that it leaves
/// each loop at the end of its first turn, and says nothing. This makes an error of it.
class LoopWatch {
 public:
  /// The context is current, here and in `check`.
  explicit LoopWatch(Context& context);

  /// `source`, which ends by trying one more loop.
  [[nodiscard]] static std::string instrument(std::string source);
  void arm() const;
  /// Throws if a dispatch since `arm` ran out of turns.
  void check() const;

 private:
  Buffer counter_;
};

}  // namespace tw::runtime::gles
