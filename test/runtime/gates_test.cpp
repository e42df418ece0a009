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

TEST_CASE("a list keeps its order on an out-of-order queue, and waits for its members' events") {
  const Host host{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE};
  const Device guest = opencl::adopt(host.queue());
  constexpr int count = 1 << 16;
  const Launcher launch = guest.compile(scale());
  std::vector<Tensor> chain{guest.upload(Floats(count), {count})};
  std::vector<PreparedLaunch> launches;
  cl::UserEvent gate{host.context};
  const Event filled = chain[0].copy_from(counting(count, guest), {opencl::adopt(guest, gate())});
  for (int link = 0; link < 8; ++link) {
    chain.push_back(guest.allocate(f32, {count}));
    launches.push_back(launch.prepare(chain[link], chain[link + 1], 2.0f));
  }
  launches[0] = launches[0].after({filled});
  const Event done = LaunchList{guest, launches}.timed()();
  gate.setStatus(CL_COMPLETE);
  CHECK(host.read(cl::Buffer{opencl::memory_of(chain.back()), true}, {event_for_host(done)}) ==
        multiples(256, count));
  CHECK(done.seconds() > 0);
}

TEST_CASE("a list's duration spans what the device does between its ends") {
  const Host host{CL_QUEUE_PROFILING_ENABLE};
  const Device guest = opencl::adopt(host.queue());
  const Tensor x = counting(8, guest);
  const Launcher launch = guest.compile(scale());
  const PreparedLaunch twice = launch.prepare(x, x, 2.0f);
  const Event done = LaunchList{guest, {twice, twice, twice}}.timed()();
  const double seconds = done.seconds();
  const cl::Event last = event_for_host(done);
  const cl_ulong of_last = last.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                           last.getProfilingInfo<CL_PROFILING_COMMAND_START>();
  CHECK(seconds > static_cast<double>(of_last) * 1e-9);
  CHECK(x.download<float>() == multiples(8, 8));
}

TEST_CASE("a device ends without waiting for a user event, and its launches still run") {
  const Host host;
  const cl::Buffer buffer = host.buffer(multiples(1, 8));
  std::optional<Device> guest = opencl::adopt(host.context(), host.id());
  cl::UserEvent gate{host.context};
  std::optional<Event> awaited = opencl::adopt(*guest, gate());
  SUBCASE("with a queue of its own") {}
  SUBCASE("behind a command of the host") {
    const std::vector<cl::Event> gates{gate};
    cl::Event marker;
    host.queue.enqueueMarkerWithWaitList(&gates, &marker);
    host.queue.flush();
    awaited = opencl::adopt(*guest, marker());
  }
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
