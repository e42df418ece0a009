// Before OpenCL's and DLPack's own headers, which they do not need.
#include "tilewright/dlpack.hpp"
#include "tilewright/opencl.hpp"
// clang-format off
#include <dlpack/dlpack.h>
// clang-format on

#include <atomic>
#include <future>
#include <map>
#include <thread>

#include "runtime/host.hpp"
#include "tilewright/kernels/elementwise.hpp"
#include "tilewright/kernels/movement.hpp"
#include "tilewright/tuner.hpp"

namespace tw::test {
namespace {

TEST_CASE("a kernel runs in a host's buffer, at any offset and stride") {
  const Host host;
  const Device guest = opencl::adopt(host.queue());
  CHECK(opencl::context_of(guest) == host.context());
  CHECK(opencl::queue_of(guest) == host.queue());
  const cl::Buffer buffer = host.buffer(multiples(1, 8));
  const Tensor x = opencl::adopt(guest, buffer(), f32, {{3}, {2}, 1});
  CHECK(opencl::memory_of(x) == buffer());
  const Event done = guest.compile(scale()).timed()(x, x, 10.0f);
  CHECK(host.read(buffer) == Floats{0, 10, 2, 30, 4, 50, 6, 7});
  check_error([&] { (void)done.seconds(); }, {"CL_QUEUE_PROFILING_ENABLE"}, Error::Kind::device);
}

TEST_CASE("adopted handles are retained once, and released") {
  const Host host;
  cl::Buffer buffer = host.buffer(multiples(1, 4));
  cl::UserEvent event{host.context};
  event.setStatus(CL_COMPLETE);
  const auto counts = [&] {
    return std::array{host.context.getInfo<CL_CONTEXT_REFERENCE_COUNT>(),
                      host.queue.getInfo<CL_QUEUE_REFERENCE_COUNT>(),
                      buffer.getInfo<CL_MEM_REFERENCE_COUNT>(),
                      event.getInfo<CL_EVENT_REFERENCE_COUNT>()};
  };
  const auto before = counts();
  {
    const Device guest = opencl::adopt(host.queue());
    const Tensor tensor = opencl::adopt(guest, buffer(), f32, {{4}});
    const Event adopted = opencl::adopt(guest, event());
    check_error([&] { (void)opencl::adopt(guest, buffer(), f32, {{5}}); }, {"4 elements"});
    for (std::size_t i = 0; i < before.size(); ++i) CHECK(counts()[i] == before[i] + 1);
  }
  CHECK(counts() == before);

  const Tensor tensor =
      opencl::adopt(opencl::adopt(host.context(), host.id()), buffer(), f32, {{4}});
  buffer = cl::Buffer{};
  CHECK(tensor.download<float>() == multiples(1, 4));
}

TEST_CASE("a host's images are adopted, and ours handed out") {
  const Host host;
  const Device guest = opencl::adopt(host.queue());
  Floats texels = multiples(1, 24);
  const cl::Image2D image{host.context, CL_MEM_COPY_HOST_PTR, {CL_RGBA, CL_FLOAT}, 3, 2, 0,
                          texels.data()};
  const auto adopt = [&](DataType type, const Shape& shape, Storage storage) {
    return opencl::adopt(guest, image(), type, {shape}, storage);
  };
  CHECK(adopt(f32, {2, 3, 4}, Storage::texture_2d).download<float>() == texels);
  CHECK(adopt(f32, {2, 3, 1}, Storage::single_texture_2d).download<float>() == multiples(4, 6));
  check_error([&] { adopt(f32, {2, 2, 4}, Storage::texture_2d); }, {"2 x 2 x 1", "3 x 2 x 1"});
  check_error([&] { adopt(i32, {2, 3, 4}, Storage::texture_2d); }, {"i32", "channel type"});
  check_error([&] { adopt(f32, {2, 3, 4}, Storage::texture_3d); }, {"not a texture_3d"});
  check_error([&] { adopt(f32, {24}, Storage::buffer); }, {"not a strided buffer"});

  for (const Storage storage :
       {Storage::image_buffer, Storage::texture_3d, Storage::texture_array}) {
    const Tensor ours = guest.upload(texels, {2, 2, 6}, storage);
    const Tensor again = opencl::adopt(guest, opencl::memory_of(ours), f32, {{2, 2, 6}}, storage);
    CHECK(again.download<float>() == texels);
    CHECK(again.shares_memory_with(ours));
  }
}

TEST_CASE("one channel of f16 is written on PoCL, or else refused") {
  const Device pocl = Device::find("pocl");
  const Tensor x = pocl.upload(std::vector{Half{1.5f}, Half{-2.0f}}, {2, 1});
  CHECK(x.to(Storage::single_texture_2d).download_packed() == x.download_packed());

  const cl::Context context{opencl::context_of(pocl), true};
  const cl::Image2D image{context, CL_MEM_READ_WRITE, {CL_R, CL_HALF_FLOAT}, 2, 1};
  const Tensor narrow = opencl::adopt(pocl, image(), f16, {{2, 1}}, Storage::single_texture_2d);
  check_error([&] { narrow.copy_from(x); }, {"PoCL", "CL_RGBA"});
}

TEST_CASE("memories that overlap are known to, however they were adopted") {
  const Host host;
  const Device guest = opencl::adopt(host.queue());
  constexpr std::size_t step = 1024;
  cl::Buffer whole = host.buffer(Floats(step));
  const auto part = [&](std::size_t first, std::size_t steps) {
    const cl_buffer_region region{first * step, steps * step};
    const cl::Buffer buffer = whole.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region);
    return opencl::adopt(guest, buffer(), f32, {{8}});
  };
  CHECK(part(0, 2).shares_memory_with(part(1, 2)));
  CHECK_FALSE(part(0, 2).shares_memory_with(part(2, 2)));

  const Launcher launch = guest.compile(scale());
  const Tensor x = opencl::adopt(guest, whole(), f32, {{8}});
  REQUIRE(launch.source({x, x, 1.0f}) != launch.source({x, counting(8, guest), 1.0f}));
  CHECK(launch.source({x, part(0, 1), 1.0f}) == launch.source({x, x, 1.0f}));
}

TEST_CASE("tensors must lie apart in the memory that their own are parts of") {
  const Host host;
  const Device guest = opencl::adopt(host.queue());
  cl::Buffer whole = host.buffer(multiples(1, 512));
  const cl_buffer_region second_half{1024, 1024};
  const cl::Buffer part = whole.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &second_half);
  const auto at = [&](const cl::Buffer& buffer, std::int64_t offset) {
    return opencl::adopt(guest, buffer(), f32, {{2, 2}, {}, offset});
  };
  const kernels::Recipe recipe = kernels::transpose(guest.target(), {f32, {2, 2}});
  const Launcher launch = guest.compile(recipe.kernel());
  check_error([&] { launch(at(whole, 259), at(part, 0)); }, {"overlap"});
  launch(at(whole, 0), at(part, 0));
  CHECK(at(part, 0).download<float>() == Floats{0, 2, 1, 3});
  CHECK(Tuner{guest}.tune(recipe, {at(whole, 0), at(part, 0)}, {.budget = {}}).trials.size() == 1);
}

TEST_CASE("one memory may hold tensors of several types and formats for the tuner") {
  const Tensor arena = device().allocate(u8, {4096});
  const auto in_arena = [&](DataType type, std::int64_t offset, TensorFormat format = {}) {
    return opencl::adopt(device(), opencl::memory_of(arena), type, {{8}, {}, offset}, format);
  };
  const auto tune = [](const Tensor& x, const Tensor& y) {
    x.upload(multiples(1, 8));
    auto recipe = kernels::convert(device().target(), {f32, {8}}, f16);
    recipe.require([&](const kernels::Blocks& blocks) { return blocks == recipe.defaults(); });
    return Tuner{device()}.tune(recipe, {x, y}).trials.at(0).second.outcome;
  };
  const TensorFormat dense{Storage::buffer, DataLayout::bhwc};
  CHECK(tune(in_arena(f32, 0), in_arena(f16, 16)) == Trial::Outcome::timed);
  CHECK(tune(in_arena(f32, 0, dense), in_arena(f16, 16)) == Trial::Outcome::timed);
  check_error([&] { tune(in_arena(f32, 0, dense), in_arena(f16, 8)); }, {"0 and 1 overlap"});
}

TEST_CASE("what cannot be adopted or written is an error that says why") {
  const Host host;
  const Device guest = opencl::adopt(host.queue());
  const cl::Buffer fixed = host.buffer(Floats(4), CL_MEM_READ_ONLY);
  cl::UserEvent event{host.context};
  event.setStatus(CL_COMPLETE);
  check_error([] { (void)opencl::adopt(cl_command_queue{}); }, {"null cl_command_queue"});
  check_error([&] { (void)opencl::adopt(guest, cl_mem{}, f32, {{1}}); }, {"null cl_mem"});
  check_error([&] { (void)opencl::adopt(device(), fixed(), f32, {{4}}); }, {"another cl_context"});
  check_error([&] { (void)opencl::adopt(device(), event()); }, {"another cl_context"});
  const TensorFormat sliced{Storage::buffer, DataLayout::dhwc4};
  check_error([&] { (void)opencl::adopt(guest, fixed(), f32, {{2, 1}}, sliced); }, {"the end"});
  const Tensor x = opencl::adopt(guest, fixed(), f32, {{4}});
  check_error([&] { guest.compile(scale())(x, x, 1.0f); }, {"\"out\"", "read-only"});
}

TEST_CASE("events order launches on an out-of-order queue, and across queues") {
  const Host host{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
  const Device guest = opencl::adopt(host.queue());
  const Device second = opencl::adopt(host.context(), host.id());
  const cl::Buffer buffer = host.buffer(multiples(1, 8));
  const Tensor x = opencl::adopt(guest, buffer(), f32, {{8}});
  const Tensor y = opencl::adopt(second, buffer(), f32, {{8}});
  const Launcher launch = guest.compile(scale());

  cl::UserEvent gate{host.context};
  const Event doubled = launch.after({opencl::adopt(guest, gate())})(x, x, 2.0f);
  const Event tripled = second.compile(scale()).after({doubled})(y, y, 3.0f);
  const Event last = launch.after({tripled})(x, x, 5.0f);
  CHECK(event_for_host(last).getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() > CL_COMPLETE);
  gate.setStatus(CL_COMPLETE);
  CHECK(host.read(buffer, {event_for_host(last)}) == multiples(30, 8));

  launch(x, x, 0.5f);
  CHECK(x.download<float>() == multiples(15, 8));
}

TEST_CASE("an event stands for its own launch, and not for later ones") {
  const Host host;
  const Device guest = opencl::adopt(host.queue());
  const Tensor x = counting(8, guest);
  const Launcher launch = guest.compile(scale());
  launch(x, x, 2.0f).wait();

  const Event early = launch(x, x, 3.0f);
  cl::UserEvent gate{host.context};
  const Event late = launch.after({opencl::adopt(guest, gate())})(x, x, 5.0f);
  const Event last = launch(x, x, 7.0f);
  early.wait();
  CHECK(event_for_host(last).getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() > CL_COMPLETE);
  gate.setStatus(CL_COMPLETE);
  last.wait();
  CHECK(event_for_host(late).getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() == CL_COMPLETE);
  CHECK(x.download<float>() == multiples(210, 8));
}

TEST_CASE("a launch that has yet to run keeps an image buffer alive") {
  const Host host;
  const Device guest = opencl::adopt(host.queue());
  cl::UserEvent gate{host.context};
  const Tensor copy = guest.allocate(f32, {8});
  copy.copy_from(guest.upload(multiples(1, 8), {8}, Storage::image_buffer),
                 {opencl::adopt(guest, gate())});
  // This one would take the place of an image that had been freed.
  const Tensor other = guest.allocate(f32, {8}, Storage::image_buffer);
  gate.setStatus(CL_COMPLETE);
  CHECK(copy.download<float>() == multiples(1, 8));
}

TEST_CASE("launches on an out-of-order queue take turns with their scratch memory") {
  const Host host{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
  const Device guest = opencl::adopt(host.queue());
  const Shape shape{16, 16, 3};
  constexpr int count = 768;
  const Tensor in = guest.upload(multiples(1, count), shape);
  const Launcher own = guest.compile(raise_second_channel());
  const Tensor arena = guest.allocate(u8, {1 << 16});

  for (const bool is_lent : {false, true}) {
    std::vector<Tensor> outs;
    outs.reserve(8);
    for (int i = 0; i < 8; ++i) {
      outs.push_back(
          guest.upload(Floats(count, static_cast<float>(i)), shape, Storage::texture_2d));
    }
    // All become ready at one moment.
    cl::UserEvent gate{host.context};
    const Launcher launch = own.after({opencl::adopt(guest, gate())});
    for (const Tensor& out : outs) (is_lent ? launch.with_scratch(arena) : launch)(in, out);
    gate.setStatus(CL_COMPLETE);
    for (int i = 0; i < 8; ++i) {
      Floats expected = with_second_channel_raised(count);
      std::ranges::replace(expected, -1.0f, static_cast<float>(i));
      CHECK(outs[i].download<float>() == expected);
    }
  }
}

TEST_CASE("launches on an out-of-order queue take turns with a texture that they write") {
  const Host host{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
  const Device guest = opencl::adopt(host.queue());
  const Tensor out = guest.upload(Floats(12, -1), {1, 3, 4}, Storage::texture_2d);
  Tensor alias = out;
  SUBCASE("as one tensor") {}
  SUBCASE("adopted twice") {
    alias = opencl::adopt(guest, opencl::memory_of(out), f32, {{1, 3, 4}}, Storage::texture_2d);
  }
  cl::UserEvent gate{host.context};
  guest.compile(fill_pixel(0, 2)).after({opencl::adopt(guest, gate())})(out, 1.0f);
  // Each would be overwritten by the one before it, if that could come later.
  guest.compile(fill_pixel(0, 1))(alias, 2.0f);
  guest.compile(fill_pixel(1, 3)).after({opencl::adopt(guest, gate())})(out, 3.0f);
  guest.compile(fill_pixel(1, 4))(alias, 4.0f);
  guest.flush();
  gate.setStatus(CL_COMPLETE);
  CHECK(out.download<float>() == Floats{2, 1, -1, -1, 4, 4, 4, 4, -1, -1, -1, -1});
}

TEST_CASE("a view goes through DLPack and back with no copy") {
  DLManagedTensor* managed = to_dlpack(counting(12).view({2, 3}, {1, 4}, 2));
  const DLTensor& shared = managed->dl_tensor;
  CHECK(shared.device.device_type == kDLOpenCL);
  CHECK((shared.dtype.code == kDLFloat && shared.dtype.bits == 32 && shared.dtype.lanes == 1));
  CHECK(Shape(shared.shape, shared.shape + shared.ndim) == Shape{2, 3});
  CHECK(Shape(shared.strides, shared.strides + shared.ndim) == Shape{1, 4});
  CHECK(shared.byte_offset == 8);
  const Tensor back = from_dlpack(device(), managed);
  CHECK(opencl::memory_of(back) == shared.data);
  CHECK(back.download<float>() == Floats{2, 6, 10, 3, 7, 11});

  for (const DataType type : {boolean, i8, u16, i64, f16, bf16, f64}) {
    CHECK(from_dlpack(device(), to_dlpack(device().allocate(type, {2}))).type() == type);
  }
  check_error([] { (void)to_dlpack(device().allocate(f32, {4}, Storage::texture_2d)); },
              {"texture_2d"});
}

/// `DLManagedTensorVersioned`, as version 1.1 of DLPack specifies it.
struct Versioned {
  std::array<std::uint32_t, 2> version;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  DLTensor tensor;
};

Versioned& fields_of(DLManagedTensorVersioned* managed) {
  return *reinterpret_cast<Versioned*>(managed);
}

TEST_CASE("DLPack 1 carries low-bit types, and refuses another major version") {
  const std::map<DataType, std::pair<int, int>> codes{
      {f32, {2, 32}}, {f8e4m3, {10, 8}}, {f8e5m2fnuz, {13, 8}}, {f4e2m1, {17, 4}}, {i4, {0, 4}}};
  for (const auto& [type, code] : codes) {
    const Tensor whole = device().allocate(type, {3, 4});
    DLManagedTensorVersioned* managed = to_dlpack_versioned(whole.slice(0, 1, 3));
    Versioned& fields = fields_of(managed);
    CHECK((fields.version[0] == 1 && fields.flags == 0));
    CHECK(std::pair<int, int>{fields.tensor.dtype.code, fields.tensor.dtype.bits} == code);
    CHECK(fields.tensor.byte_offset * 2 == code.second);
    fields.version[0] = 2;
    check_error([&] { (void)from_dlpack(device(), managed); }, {"DLPack 2.1"});
    fields.version = {1, 9};
    const Tensor back = from_dlpack(device(), managed);
    CHECK((back.type() == type && back.shape() == Shape{2, 4} && back.offset() == 4));
    CHECK(opencl::memory_of(back) == opencl::memory_of(whole));
  }

  std::array<std::uint8_t, 3> bytes{0x21, 0x43, 0x65};
  Shape shape{4};
  Versioned padded{{1, 1},
                   nullptr,
                   nullptr,
                   4,
                   {bytes.data(), {kDLCPU, 0}, 1, {kDLUInt, 4, 1}, shape.data(), nullptr, 1}};
  auto* managed = reinterpret_cast<DLManagedTensorVersioned*>(&padded);
  check_error([&] { (void)from_dlpack(device(), managed); }, {"two elements in a byte"});
  padded.flags = 0;
  std::array<std::byte, 2> found{};
  from_dlpack(device(), managed).download(u4, found);
  CHECK(found == std::array{std::byte{0x43}, std::byte{0x65}});
}

TEST_CASE("nothing writes a DLPack tensor that is marked read-only") {
  const Tensor own = counting(4);
  DLManagedTensorVersioned* managed = to_dlpack_versioned(own, AccessMode::read);
  CHECK(fields_of(managed).flags == 1);
  const Tensor lent = from_dlpack(device(), managed);
  const Launcher launch = device().compile(scale());
  check_error([&] { launch(own, lent, 2.0f); }, {"is written", "read-only"});
  check_error([&] { lent.upload(Floats(4)); }, {"read-only"});
  check_error([&] { lent.view({2}, {2}, 0).upload(Floats(2)); }, {"read-only"});
  check_error([&] { (void)to_dlpack(lent); }, {"read-only", "to_dlpack_versioned"});
  Versioned& again = fields_of(to_dlpack_versioned(lent));
  CHECK(again.flags == 1);
  again.deleter(&again);

  const Tensor result = counting(4);
  launch(lent, result, 2.0f);
  CHECK(result.download<float>() == multiples(2, 4));
  CHECK(own.download<float>() == multiples(1, 4));
}

TEST_CASE("a DLPack tensor is given back once, and stays its producer's if it is refused") {
  Floats values = multiples(1, 6);
  Shape shape{2};
  Shape strides{3};
  std::atomic<int> deleted = 0;
  DLManagedTensor managed{
      {values.data(), {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, shape.data(), strides.data(), 4},
      &deleted,
      [](DLManagedTensor* self) { ++*static_cast<std::atomic<int>*>(self->manager_ctx); }};
  CHECK(from_dlpack(device(), &managed).download<float>() == Floats{1, 4});
  CHECK(deleted == 1);

  const Tensor memory = counting(6);
  managed.dl_tensor.data = opencl::memory_of(memory);
  managed.dl_tensor.device.device_type = kDLOpenCL;
  const auto check_refused = [&](const auto& spoil, std::string_view reason) {
    DLManagedTensor bad = managed;
    spoil(bad.dl_tensor);
    check_error([&] { (void)from_dlpack(device(), &bad); }, {reason});
  };
  std::int64_t backwards = -1;
  check_refused([](DLTensor& t) { t.device.device_type = kDLCUDA; }, "kDLOpenCL or kDLCPU");
  check_refused([](DLTensor& t) { t.dtype.lanes = 4; }, "4 lanes");
  check_refused([](DLTensor& t) { t.byte_offset = 2; }, "inside an element");
  check_refused([](DLTensor& t) { t.byte_offset = 12; }, "passes the end");
  check_refused(
      [&](DLTensor& t) {
        t.strides = &backwards;
        t.byte_offset = 0;
      },
      "before the start");
  {
    const Tensor view = from_dlpack(device(), &managed).slice(0, 1, 2);
    CHECK(view.download<float>() == Floats{4});
    CHECK(deleted == 1);
  }
  while (deleted == 1) std::this_thread::yield();
  CHECK(deleted == 2);
}

TEST_CASE("a DLPack tensor is given back after its launches, which nobody waits for") {
  const Host host;
  const Device guest = opencl::adopt(host.queue());
  std::optional<Device> middleman;
  SUBCASE("straight from its producer") {}
  SUBCASE("exported again by the same device") { middleman = guest; }
  SUBCASE("exported again by a device that only it keeps open") {
    middleman = opencl::adopt(host.context(), opencl::device_of(guest));
  }
  const cl::Buffer buffer = host.buffer(multiples(1, 4));
  Shape shape{4};
  std::promise<void> promise;
  DLManagedTensor managed{
      {buffer(), {kDLOpenCL, 0}, 1, {kDLFloat, 32, 1}, shape.data(), nullptr, 0},
      &promise,
      [](DLManagedTensor* self) {
        std::promise<void>{std::move(*static_cast<std::promise<void>*>(self->manager_ctx))}
            .set_value();
      }};
  const std::future<void> given_back = promise.get_future();
  cl::UserEvent gate{host.context};
  const Launcher launch = guest.compile(scale()).after({opencl::adopt(guest, gate())});
  {
    const Tensor x =
        from_dlpack(guest, middleman ? to_dlpack(from_dlpack(*middleman, &managed)) : &managed);
    middleman.reset();
    launch(x, x, 2.0f);
  }
  CHECK(given_back.wait_for(std::chrono::seconds{0}) == std::future_status::timeout);
  gate.setStatus(CL_COMPLETE);
  given_back.wait();
  CHECK(host.read(buffer) == multiples(2, 4));
}

}  // namespace
}  // namespace tw::test
