#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "runtime/host.hpp"

namespace tw::test {
namespace {

TEST_CASE("a tensor of more than 2^32 elements and 4 GiB is right" * doctest::test_suite("slow")) {
  KernelWriter w{"remainders"};
  const auto out = w.declare_tensor_argument("out", {u8, {dynamic}});
  const auto [first] = w.cover(out, {16});
  w.store(out, cast((w.iota({16}, 0) + first) % 251, u8), {first});

  constexpr std::int64_t size = (std::int64_t{1} << 32) + 1001;
  const Tensor all = device().allocate(u8, {size});
  device().compile(w.emit_kernel())(all);

  const auto check_samples = [&](std::int64_t count, std::int64_t step, std::int64_t offset) {
    std::vector<std::uint8_t> expected(count);
    for (std::int64_t i = 0; i < count; ++i) expected[i] = (offset + i * step) % 251;
    const Tensor samples = all.view({count}, {step}, offset);
    CAPTURE(step);
    CHECK(samples.download<std::uint8_t>() == expected);
    CHECK(samples.to({}).download<std::uint8_t>() == expected);
    const std::vector<std::uint8_t> others(expected.rbegin(), expected.rend());
    samples.upload(others);
    CHECK(samples.to({}).download<std::uint8_t>() == others);
    samples.upload(expected);
  };
  check_samples(100, 1, (std::int64_t{1} << 31) - 50);
  check_samples(2000, 1, size - 2000);
  check_samples(4097, 1 << 20, 7);
  check_samples(40, 16, size - 900);
  check_samples(40, 32, size - 1500);
  check_error([&] { (void)all.view({2}, {size}); }, {"passes the end"});
}

TEST_CASE("a kernel for a GPU is refused if it would overflow a CPU's stack") {
  KernelWriter w{"hoard"};
  w.set_group_size({256});
  const auto data = w.declare_tensor_argument("data", {f32, {dynamic}});
  const auto [first] = w.cover(data, {4096});
  const Tile left = w.declare_tile("left", {f32, {4096}}, w.load(data, {first}, {4096}));
  const Tile right = w.declare_tile("right", {f32, {4096}}, w.load(data, {first + 1}, {4096}));
  w.barrier();
  w.store(data, left - right, {first});
  const Kernel kernel = w.emit_kernel();
  const Tensor x = counting(4096);
  const auto launch = [&] { device().compile(kernel, Target{})(x); };
  if (device().target().kind == Target::Kind::cpu) {
    check_error(launch, {"private memory", "smaller tiles"});
  } else {
    launch();
    CHECK(x.download<float>().front() == -1);
  }
}

TEST_CASE("a million launches leave memory flat" * doctest::test_suite("slow")) {
  KernelWriter w{"count"};
  const auto counter = w.declare_tensor_argument("counter", {i32, {1}});
  w.store(counter, w.load(counter, {0}) + 1, {0});
  const Launcher launch = device().compile(w.emit_kernel());
  const Tensor count = device().upload(std::vector{0}, {1});

  // The driver holds each launch until it has run, so the host must not get far ahead.
  const auto heap_after = [&](int thousands) {
    for (int i = 1; i <= thousands * 1000; ++i) {
      const Event event = launch(count);
      if (i % 1000 == 0) event.wait();
    }
    const auto heap = mallinfo2();
    return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
  };
  const std::int64_t warm = heap_after(10);
  CHECK(heap_after(1000) - warm < 1'000'000);  // Less than a byte for each.
  CHECK(count.download<int>().at(0) == 1'010'000);
}

TEST_CASE("a group tile runs if a thread's stack can hold it, and is refused if not") {
  const auto lower_to_zero = [](std::int64_t count) {
    KernelWriter w{"lower_to_zero"};
    const auto data = w.declare_tensor_argument("data", {f32, {dynamic}});
    const auto [first] = w.cover(data, {count}, Scope::group);
    const Tile held = w.declare_tile("held", {f32, {count}}, w.load(data, {first}, {count}));
    w.store(data, held - reduce_max(held, 0), {first});
    return w.emit_kernel();
  };
  const Device cpu = Device::find("pocl");
  for (const int count : {3 << 17, 3 << 18}) {
    const Tensor x = counting(count, cpu);
    const auto launch = [&] { cpu.compile(lower_to_zero(count))(x); };
    if (count * std::int64_t{sizeof(float)} > cpu.target().stack_bytes) {
      check_error(launch, {"private memory", "ulimit -s"});
    } else {
      launch();
      CHECK(x.download<float>()[1] == static_cast<float>(2 - count));
    }
  }
}

TEST_CASE("more memory than there is, is an error on PoCL") {
  const std::array devices{Device::find("pocl"), Device::find("pocl")};
  constexpr std::int64_t bytes = std::int64_t{1} << 28;
  SUBCASE("in the machine") {
    const cl::Device handle{opencl::device_of(devices[0]), true};
    std::vector<Tensor> held;
    const auto hoard = [&] {
      while (held.size() * bytes <= handle.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>())
        held.push_back(devices.at(held.size() % 2).allocate(u8, {bytes}));
    };
    check_error(hoard, {"cannot allocate", "tensors hold"}, Error::Kind::device);
  }
  SUBCASE("in the address space") {
    rlimit usual{};
    REQUIRE(getrlimit(RLIMIT_AS, &usual) == 0);
    rlim_t pages = 0;
    std::ifstream{"/proc/self/statm"} >> pages;
    const rlimit tight{pages * getpagesize() + bytes / 2, usual.rlim_max};
    REQUIRE(setrlimit(RLIMIT_AS, &tight) == 0);
    rlimit heeded{};
    REQUIRE(getrlimit(RLIMIT_AS, &heeded) == 0);
    for (const Storage storage : {Storage::buffer, Storage::image_buffer, Storage::texture_2d}) {
      if (heeded.rlim_cur != tight.rlim_cur) break;  // qemu ignores this limit.
      check_error([&] { (void)devices[0].allocate(f32, {4096, 4096, 4}, storage); },
                  {"cannot allocate", "failed with CL_"}, Error::Kind::device);
    }
    REQUIRE(setrlimit(RLIMIT_AS, &usual) == 0);
  }
  const Tensor last = devices[0].allocate(u8, {bytes}).slice(0, bytes - 1, bytes);
  last.upload(std::vector<std::uint8_t>{7});
  CHECK(last.download<std::uint8_t>().at(0) == 7);
}

}  // namespace
}  // namespace tw::test
