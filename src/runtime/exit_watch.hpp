#pragma once

#include <memory>

namespace tw::runtime {

class DeviceState;

/// Closes `device` when the process exits, if it is still alive then. A driver's own static objects
/// may die before those of the user that hold handles, and before its threads have done their work.
void close_at_exit(const std::shared_ptr<DeviceState>& device);

}  // namespace tw::runtime
