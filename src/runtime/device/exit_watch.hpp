#pragma once

#include <memory>

namespace tw::runtime {

/// An object that has work under way in a driver, or holds the driver's objects.
class Closable {
 public:
  virtual ~Closable() = default;

  /// Finishes that work, and leaves those objects to the driver. `can_compile` says whether the
  /// driver is known not to have started its own shutdown.
  virtual void close(bool can_compile) = 0;
};

/// Closes `object` when the process exits, if it is still alive then. A driver's own static objects
/// may die before those of the user that hold handles, and before its threads have done their work.
void close_at_exit(std::weak_ptr<Closable> object);

/// Call this after loading a driver, so that all objects are closed before the driver shuts down.
void watch_for_exit();

}  // namespace tw::runtime
