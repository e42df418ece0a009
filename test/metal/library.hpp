#pragma once

#include <memory>
#include <string>

#include "metal/stand_in/launch.hpp"

namespace tw::test::metal {

/// Metal source, compiled unchanged over the stand-in and loaded into this process.
class Library {
 public:
  /// Throws a device error with clang's words if the source does not compile.
  Library(const std::string& source, const std::string& entry_point);

  /// Runs the entry point as one thread. Each parameter gets what its attribute names.
  void run(const stand_in::Launch& launch, const stand_in::Thread& thread) const {
    entry_(&launch, &thread);
  }
  /// What the source gives as max_total_threads_per_threadgroup.
  [[nodiscard]] int max_threads() const { return max_threads_; }

 private:
  std::shared_ptr<void> handle_;
  void (*entry_)(const stand_in::Launch*, const stand_in::Thread*) = nullptr;
  int max_threads_ = 1024;
};

}  // namespace tw::test::metal
