#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <string>

#include "runtime/fixtures.hpp"

namespace tw::test {
namespace {

std::string upper_case(std::string text) {
  std::ranges::transform(text, text.begin(),
                         [](char c) { return c >= 'a' && c <= 'z' ? c - 32 : c; });
  return text;
}

TEST_CASE("the best device heads the list") {
  const Override none{"TILEWRIGHT_DEVICE", ""};
  CHECK(Device::best().name() == Device::all().at(0).name());
}

TEST_CASE("each device is found by part of its name or its platform's, in any case") {
  for (const Device& listed : Device::all()) {
    CHECK(Device::find(upper_case(listed.platform())).platform() == listed.platform());
    const Override by_name{"TILEWRIGHT_DEVICE", upper_case(listed.name().substr(1))};
    CHECK(Device::best().name() == listed.name());
  }
}

TEST_CASE("PoCL is the best CPU, and has a CPU's target") {
  const Device cpu = Device::find("cpu");
  CHECK(cpu.platform() == "Portable Computing Language");
  CHECK(cpu.name() == Device::find("pocl").name());
  const Target& target = cpu.target();
  CHECK(target.kind == Target::Kind::cpu);
  CHECK(target.name == cpu.name());
  CHECK(target.vector_bytes >= 16);
  CHECK(target.has_f64);
  CHECK_FALSE(target.has_inline_ptx);
}

TEST_CASE("a name that matches nothing is an error that lists the devices") {
  const std::string name = device().name();
  check_error([] { (void)Device::find("abacus"); }, {"\"abacus\"", name}, Error::Kind::device);
  const Override wrong{"TILEWRIGHT_DEVICE", "abacus"};
  check_error([] { (void)Device::best(); }, {"TILEWRIGHT_DEVICE=\"abacus\"", name},
              Error::Kind::device);
}

TEST_CASE("TILEWRIGHT_DISABLE switches abilities off, and refuses a name that it does not know") {
  const Override known{"TILEWRIGHT_DISABLE", "tensor_cores"};
  CHECK(Device::best().target().compute_capability == 0);
  const Override unknown{"TILEWRIGHT_DISABLE", "wgmma,warp_drive"};
  check_error([] { (void)Device::best(); },
              {"TILEWRIGHT_DISABLE", "\"warp_drive\"", "tensor_cores"});
}

#ifdef __linux__
TEST_CASE("PoCL's workers share out the cores, and the caller keeps them all") {
  cpu_set_t own;
  REQUIRE(sched_getaffinity(0, sizeof own, &own) == 0);
  const Override pocl{"TILEWRIGHT_DEVICE", "pocl"};
  const int workers = Device::best().target().compute_units;

  cpu_set_t taken;
  CPU_ZERO(&taken);
  int pinned = 0;
  for (const auto& thread : std::filesystem::directory_iterator{"/proc/self/task"}) {
    cpu_set_t cores;
    if (sched_getaffinity(std::stoi(thread.path().filename()), sizeof cores, &cores) != 0 ||
        CPU_EQUAL(&cores, &own))
      continue;
    ++pinned;
    CPU_OR(&taken, &taken, &cores);
  }
  if (workers == 1 || CPU_COUNT(&own) == 1) {
    CHECK(pinned == 0);
    return;
  }
  CHECK(pinned == workers);
  CHECK(CPU_EQUAL(&taken, &own));
}
#endif

TEST_CASE("a failed allocation names the OpenCL error and leaves the device usable") {
  // Some drivers allocate at the first use.
  check_error(
      [] {
        (void)device()
            .allocate(u8, {std::int64_t{1} << 50})
            .slice(0, 0, 1)
            .download<std::uint8_t>();
      },
      {"failed with CL_"}, Error::Kind::device);
  CHECK(device().upload(std::vector{7}, {1}).download<int>() == std::vector{7});
}

TEST_CASE("PoCL's processor is lowered for as a CPU, with vectors") {
  const Target target = Device::find("pocl").target();
  CHECK(target.kind == Target::Kind::cpu);
  CHECK(target.vector_bytes >= 16);
}

}  // namespace
}  // namespace tw::test
