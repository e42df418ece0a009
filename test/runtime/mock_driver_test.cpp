// What only other drivers than PoCL would show, on a PoCL that is made to act as they do.

#include "runtime/mock_driver.hpp"

#include <dlpack/dlpack.h>

#include <thread>

#include "runtime/host.hpp"
#include "tilewright/dlpack.hpp"

namespace tw::test {
namespace {

TEST_CASE_FIXTURE(MockDriver, "a GPU of OpenCL 1.1 is passed over, and the error says why") {
  const Device first = Device::find("pocl");
  antique = opencl::device_of(first);
  const Override none{"TILEWRIGHT_DEVICE", ""};
  const Device second = Device::best();
  CHECK(opencl::device_of(second) != antique);
  CHECK(counting(3, second).download<float>() == multiples(1, 3));
  for (const Device& listed : Device::all()) CHECK(listed.name() != "Antique");
  const std::vector<std::string_view> why{"Antique", "OpenCL 1.1 Mesa", "need 1.2"};
  check_error([] { (void)Device::find("antique"); }, why, Error::Kind::device);
  check_error([&] { (void)opencl::adopt(opencl::queue_of(first)); }, why, Error::Kind::device);
}

TEST_CASE_FIXTURE(MockDriver,
                  "groups shrink to what the driver allows a kernel, unless they are set") {
  group_limit = 48;
  const Tensor x = counting(1000);
  const Launcher launch = device().compile(scale());
  CHECK(launch.report({x, x, 2.0f}).find("groups of 32 x") != std::string::npos);
  launch(x, x, 2.0f);
  launch.on({{0, 999}})(x, x, 3.0f);
  CHECK(x.slice(0, 0, 999).download<float>() == multiples(6, 999));

  KernelWriter w{"fixed"};
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic}});
  w.set_group_size({64});
  w.store(out, 1.0f, {w.global_id(0)});
  const Launcher fixed = device().compile(w.emit_kernel());
  check_error([&] { fixed(x); }, {"64 work-items", "is 48"}, Error::Kind::device);
}

TEST_CASE_FIXTURE(MockDriver, "no kernel gets the buffer that its scratch memory is a part of") {
  const Shape shape{2, 2, 3};
  const Tensor arena = device().allocate(f32, {3072});
  watched = opencl::memory_of(arena);
  const Launcher own = device().compile(raise_second_channel());
  const Launcher frugal = own.with_scratch(arena.slice(0, 1024, 2048));
  const auto check_launch = [&](const Launcher& launch, std::int64_t offset) {
    const Tensor in = arena.view(shape, {}, offset);
    const Tensor out = device().upload(Floats(12, -1), shape, Storage::texture_2d);
    arena.upload(Floats(3072));
    in.upload(multiples(1, 12));
    launch(in, out);
    CHECK(out.download<float>() == with_second_channel_raised(12));
  };
  for (const int offset : {0, 1012, 2048, 2051, 3060}) check_launch(frugal, offset);
  CHECK(bindings_of_watched == 0);
  check_launch(own, 3060);
  CHECK(bindings_of_watched == 1);
  for (const int offset : {1013, 1024})
    check_error([&] { check_launch(frugal, offset); }, {"\"in\" overlaps the scratch"});
}

TEST_CASE_FIXTURE(MockDriver, "no kernel gets a host's sub-buffer beside its parent") {
  const Host host;
  const Device guest = opencl::adopt(host.queue());
  cl::Buffer whole = host.buffer(multiples(1, 512));
  const cl_buffer_region second_half{1024, 1024};
  const cl::Buffer part =
      whole.createSubBuffer(CL_MEM_READ_ONLY, CL_BUFFER_CREATE_TYPE_REGION, &second_half);
  watched = part();
  const Tensor in = opencl::adopt(guest, part(), f32, {{2}, {3}, 1});
  const Tensor out = opencl::adopt(guest, whole(), f32, {{2}});
  const Launcher launch = guest.compile(scale());
  launch(in, out, 2.0f);
  CHECK(out.download<float>() == Floats{514, 520});
  CHECK(bindings_of_watched == 0);
  check_error([&] { launch(out, in, 2.0f); }, {"read-only"});

  const Tensor laid_out =
      opencl::adopt(guest, part(), f32, {{2}}, {Storage::buffer, DataLayout::bhwc});
  check_error([&] { launch(laid_out, out, 2.0f); }, {"\"in\"", "as a sub-buffer too"});

  const Tensor elsewhere = guest.allocate(f32, {2});
  launch(in, elsewhere, 3.0f);
  CHECK(elsewhere.download<float>() == Floats{771, 780});
  CHECK(bindings_of_watched == 1);
}

TEST_CASE_FIXTURE(MockDriver, "a copy that waits on the host does not hold up other textures") {
  hidden_extension = "cl_khr_3d_image_writes";
  const Host host;
  const Device guest = opencl::adopt(host.queue());
  const Shape shape{2, 2, 3};
  const Tensor in = guest.upload(multiples(1, 12), shape);
  const Tensor unwritable = guest.upload(Floats(12, -1), shape, Storage::texture_3d);
  const Tensor other = guest.allocate(f32, {1, 1, 4}, Storage::texture_2d);
  const Launcher fill = guest.compile(fill_pixel(0, 4));

  cl::UserEvent gate{host.context};
  const Event gated = opencl::adopt(guest, gate());
  Floats expected = multiples(1, 12);
  std::function<void()> write = [&] { unwritable.copy_from(in, {gated}); };
  SUBCASE("by itself") {}
  SUBCASE("as the end of a launch") {
    write = [&] { guest.compile(raise_second_channel()).after({gated})(in, unwritable); };
    expected = with_second_channel_raised(12);
  }
  waits_for_events = 0;
  std::thread writer{write};
  while (waits_for_events == 0) std::this_thread::yield();
  CHECK(ends_before(gate, [&] { fill(other, 5.0f); }));
  writer.join();
  CHECK(unwritable.download<float>() == expected);
  CHECK(other.download<float>() == Floats(4, 5));
}

TEST_CASE_FIXTURE(MockDriver, "a DLPack tensor closes no device on a driver's thread") {
  const Host host;
  const Device guest = opencl::adopt(host.queue());
  const cl::Buffer buffer = host.buffer(multiples(1, 4));
  Shape shape{4};
  // The producer, and a device that lends its tensor on, are each kept open by the loan alone.
  struct Producer {
    std::optional<Device> device;
    std::promise<void> ended;
  } producer{opencl::adopt(host.context(), host.id()), {}};
  DLManagedTensor managed{
      {buffer(), {kDLOpenCL, 0}, 1, {kDLFloat, 32, 1}, shape.data(), nullptr, 0},
      &producer,
      [](DLManagedTensor* self) {
        Producer taken = std::move(*static_cast<Producer*>(self->manager_ctx));
        taken.device.reset();
        taken.ended.set_value();
      }};
  DLManagedTensor* lent = &managed;
  std::optional<cl::CommandQueue> lender;
  SUBCASE("straight from its producer") {}
  SUBCASE("through another device") {
    lender.emplace(host.context, host.id);
    lent = to_dlpack(from_dlpack(opencl::adopt((*lender)()), lent));
  }

  const std::future<void> given_back = producer.ended.get_future();
  cl::UserEvent gate{host.context};
  {
    const Tensor x = from_dlpack(guest, lent);
    guest.compile(scale()).after({opencl::adopt(guest, gate())})(x, x, 2.0f);
  }
  gate.setStatus(CL_COMPLETE);
  given_back.wait();
  while (lender && references_to((*lender)()) > 1) std::this_thread::yield();
  CHECK(releases_in_callbacks == 0);
  CHECK(host.read(buffer) == multiples(2, 4));
}

TEST_CASE_FIXTURE(MockDriver, "a queue is not released while a user event holds it up") {
  const Host host;
  const cl::Buffer buffer = host.buffer(multiples(1, 4));
  cl::UserEvent gate{host.context};
  cl::Event done;
  CHECK(ends_before(gate, [&] {
    const Device guest = opencl::adopt(cl::CommandQueue{host.context, host.id}());
    const Tensor x = opencl::adopt(guest, buffer(), f32, {{4}});
    const Launcher launch = guest.compile(scale()).after({opencl::adopt(guest, gate())});
    done = event_for_host(launch(x, x, 2.0f));
  }));
  CHECK(host.read(buffer, {done}) == multiples(2, 4));
}

}  // namespace
}  // namespace tw::test
