// Commands that wait for a user event hold up nothing that does not depend on them.

#include "runtime/host.hpp"

namespace tw::test {
namespace {

TEST_CASE("an event does not wait for what others enqueue later") {
  const Host host;
  Device guest = opencl::adopt(host.queue());
  cl::CommandQueue queue;
  SUBCASE("on the host's queue") { queue = host.queue; }
  SUBCASE("on the device's queue") { guest = opencl::adopt(host.context(), host.id()); }
  const Tensor x = counting(8, guest);
  const Launcher launch = guest.compile(scale());
  launch(x, x, 2.0f).wait();

  for (const bool is_by_host : {true, false}) {
    const Event done = launch(x, x, 3.0f);
    if (queue() == nullptr) queue = cl::CommandQueue{opencl::queue_of(guest), true};
    cl::UserEvent gate{host.context};
    const Device other = opencl::adopt(queue());
    const Tensor empty = other.allocate(f32, {0});
    if (const std::vector<cl::Event> gates{gate}; is_by_host) {
      queue.enqueueMarkerWithWaitList(&gates);
    } else {
      empty.copy_from(empty, {opencl::adopt(other, gate())});
    }
    CHECK(ends_before(gate, [&] { done.wait(); }));
  }
  CHECK(x.download<float>() == multiples(18, 8));
}

TEST_CASE("an empty launch on an out-of-order queue waits for nothing") {
  const Host host{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
  const Device guest = opencl::adopt(host.queue());
  const Tensor empty = guest.allocate(f32, {0});
  const Launcher launch = guest.compile(scale());
  cl::UserEvent gate{host.context};
  launch.after({opencl::adopt(guest, gate())})(empty, empty, 1.0f);
  CHECK(ends_before(gate, [&] { launch(empty, empty, 1.0f).wait(); }));
  guest.wait();
}

TEST_CASE("a device ends without waiting for a user event, and its launches still run") {
  const Host host;
  const cl::Buffer buffer = host.buffer(multiples(1, 8));
  std::optional<Device> guest = opencl::adopt(host.context(), host.id());
  cl::UserEvent gate{host.context};
  std::optional<Event> awaited = opencl::adopt(*guest, gate());
  SUBCASE("with a queue of its own") {}
  SUBCASE("behind another device") {
    const Device first = opencl::adopt(host.context(), host.id());
    const Tensor empty = first.allocate(f32, {0});
    awaited = empty.copy_from(empty, {*awaited});
  }

  cl::Event last;
  {
    const Tensor x = opencl::adopt(*guest, buffer(), f32, {{8}});
    const Launcher launch = guest->compile(scale());
    launch(x, x, 2.0f);
    last = event_for_host(launch.after({*awaited})(x, x, 3.0f));
  }
  CHECK(ends_before(gate, [&] {
    awaited.reset();
    guest.reset();
  }));
  CHECK(host.read(buffer, {last}) == multiples(6, 8));
}

}  // namespace
}  // namespace tw::test
