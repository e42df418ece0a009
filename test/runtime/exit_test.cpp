// Handles that are destroyed after the driver's own static objects, with a first launch under way.

#include <thread>

#include "runtime/host.hpp"

namespace tw::test {
namespace {

// NOLINTBEGIN(*-non-const-global-*): they are what this tests
std::optional<Event> global_event;
std::optional<Launcher> global_launcher;
std::optional<Tensor> global_tensor;
std::optional<Device> global_device;
// NOLINTEND(*-non-const-global-*)

TEST_CASE("static handles outlive main, though another thread opened their device") {
  std::thread{[] { global_device = Device::best(); }}.join();
  global_tensor = counting(9, *global_device);
  global_launcher = global_device->compile(scale());
  (*global_launcher)(*global_tensor, *global_tensor, 2.0f);
  CHECK(global_tensor->download<float>() == multiples(2, 9));

  static const Tensor late = counting(9, *global_device);
  global_event = (*global_launcher)(late, *global_tensor, 2.0f);
}

TEST_CASE("the process exits though a user event is never set") {
  static const Device kept = Device::best();
  if (kept.target().api != Target::Api::opencl) return;
  for (const Device& own : {kept, Device::best()}) {
    const cl::UserEvent gate{cl::Context{opencl::context_of(own), true}};
    const Tensor x = counting(9, own);
    const Launcher launch = own.compile(scale());
    CHECK(x.download<float>() == multiples(1, 9));
    launch(x, x, 2.0f);
    launch.after({opencl::adopt(own, gate())})(x, x, 2.0f);
  }
}

}  // namespace
}  // namespace tw::test
