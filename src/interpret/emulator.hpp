#pragma once

#include "interpret/history.hpp"
#include "interpret/memory.hpp"

namespace tw::interpreter {

/// Gives a vendor's intrinsics their meaning. The machine also tells it of the plain operations
/// that may conflict with asynchronous ones.
class Emulator {
 public:
  Emulator() = default;
  Emulator(const Emulator&) = delete;
  Emulator& operator=(const Emulator&) = delete;
  virtual ~Emulator() = default;

  /// Runs an intrinsic for the active work-items.
  virtual void run(ir::Id id) = 0;

  virtual void start_group() {}
  virtual void finish_group() {}
  virtual void pass_barrier() {}
  /// A private array's declaration runs again, which ends the life of its contents.
  virtual void redeclare(const Memory& /*array*/) {}
  virtual void note_access(const Memory& /*memory*/, std::int64_t /*offset*/, Touch /*touch*/) {}
};

}  // namespace tw::interpreter
