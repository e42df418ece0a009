#pragma once

#include <memory>

namespace tw::runtime {

/// It has work under way in a driver, or holds the driver's objects.
class Closable {
 public:
  virtual ~Closable() = default;

  /// Ends that work, and leaves those objects to the driver. `can_compile` says whether the driver
  /// is known to be whole.
  virtual void close(bool can_compile) = 0;
};

/// Closes `object` when the process exits, if it is still alive then. A driver's own static objects
/// may die before those of the user that hold handles, and before its threads have done their work.
void close_at_exit(std::weak_ptr<Closable> object);

/// Follows the loading of a driver, so that all is closed before that goes.
void watch_for_exit();

}  // namespace tw::runtime
