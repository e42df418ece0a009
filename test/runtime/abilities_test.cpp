#include "runtime/opencl/abilities.hpp"

#include <vector>

#include "harness/harness.hpp"

namespace tw::test {
namespace {

constexpr std::int64_t kibibyte = 1024;

/// A driver that reports 48 KiB, and notes what is tried on it.
struct FakeDriver {
  int compute_capability = 90;
  std::int64_t real_kibibytes = 227;
  std::uint32_t address = 1024;
  bool takes_wgmma = true;
  bool takes_mma = true;
  bool takes_ptx = true;
  bool takes_producer = true;

  std::vector<std::int64_t> tried_kibibytes{};
  bool tried_wgmma = false;
  int tried_kernels = 0;

  Target settle(std::string_view disabled = "") {
    const auto local_array = [&](std::int64_t bytes) {
      tried_kibibytes.push_back(bytes / kibibyte);
      return bytes <= real_kibibytes * kibibyte ? std::optional{address} : std::nullopt;
    };
    const auto fast_paths = [&](const Target& target) {
      ++tried_kernels;
      tried_wgmma = tried_wgmma || target.has_wgmma;
      return takes_ptx && (takes_mma || target.compute_capability < 80) &&
             (takes_wgmma || !target.has_wgmma);
    };
    const Target reported{.local_memory_bytes = 48 * kibibyte,
                          .has_inline_ptx = compute_capability > 0,
                          .compute_capability = compute_capability};
    return runtime::opencl::settle_abilities(
        reported, runtime::opencl::parse_disabled(disabled),
        {.local_array = local_array, .fast_paths = fast_paths, .producer = [&](const Target&) {
           return takes_producer;
         }});
  }
};

TEST_CASE("each architecture gets its own local memory, and only 9.0 gets wgmma") {
  const std::vector<std::pair<int, int>> sizes{{0, 48},  {75, 48},  {80, 162}, {86, 98},
                                               {89, 98}, {90, 226}, {100, 48}};
  for (const auto& [capability, kibibytes] : sizes) {
    INFO(capability);
    FakeDriver driver{.compute_capability = capability};
    const Target target = driver.settle();
    CHECK(target.local_memory_bytes == kibibytes * kibibyte);
    CHECK(target.compute_capability == capability);
    CHECK(target.has_wgmma == (capability == 90));
    CHECK(driver.tried_wgmma == (capability == 90));
    CHECK(driver.tried_kernels == (capability == 0 ? 0 : 1));
    CHECK(driver.tried_kibibytes.size() == (kibibytes == 48 ? 0 : 1));
  }
}

TEST_CASE("without PTX, a GPU of NVIDIA's keeps only shuffles, if they pass their probe") {
  const Target generic = FakeDriver{}.settle("ptx");
  CHECK_FALSE(generic.has_inline_ptx);
  CHECK_FALSE(generic.has_wgmma);
  CHECK(generic.subgroups.shuffle == Target::Subgroups::Shuffle::nvidia);
  CHECK(FakeDriver{.takes_ptx = false}.settle("ptx").subgroups == Target::Subgroups{});
}

TEST_CASE("a local array that fails gives way to the next size") {
  CHECK(FakeDriver{.real_kibibytes = 210}.settle().local_memory_bytes == 200 * kibibyte);
  const Target strict = FakeDriver{.real_kibibytes = 48}.settle();
  CHECK(strict.local_memory_bytes == 48 * kibibyte);
  CHECK(strict.has_wgmma);
}

TEST_CASE("wgmma needs its instruction and an aligned array") {
  for (FakeDriver driver : {FakeDriver{.address = 1040}, FakeDriver{.takes_wgmma = false}}) {
    const Target target = driver.settle();
    CHECK_FALSE(target.has_wgmma);
    CHECK(target.local_memory_bytes == 226 * kibibyte);
    CHECK(target.compute_capability == 90);
  }
  CHECK_FALSE(FakeDriver{.real_kibibytes = 0}.settle().has_wgmma);
  CHECK_FALSE(FakeDriver{.address = 16}.settle("large_local_memory").has_wgmma);
}

TEST_CASE("a fast path that gives wrong values is given up, with those that rest on it") {
  CHECK(FakeDriver{.takes_mma = false}.settle() == FakeDriver{}.settle("tensor_cores"));
  const Target plain = FakeDriver{.takes_ptx = false}.settle();
  CHECK_FALSE(plain.has_inline_ptx);
  CHECK_FALSE(plain.has_wgmma);
  CHECK(plain.compute_capability == 0);
  CHECK(plain.local_memory_bytes == 226 * kibibyte);
}

TEST_CASE("each ability can be switched off alone") {
  const Target all = FakeDriver{}.settle();
  Target expected = all;
  expected.producers = Target::Producers::none;
  CHECK(expected != all);
  CHECK(FakeDriver{}.settle("producers") == expected);
  CHECK(FakeDriver{.takes_producer = false}.settle() == expected);
  expected.has_wgmma = false;
  CHECK(FakeDriver{}.settle("wgmma") == expected);
  expected.compute_capability = 0;
  CHECK(FakeDriver{}.settle("tensor_cores") == expected);
  expected = all;
  expected.local_memory_bytes = 48 * kibibyte;
  CHECK(FakeDriver{}.settle("large_local_memory") == expected);
}

TEST_CASE("what is switched off is not probed") {
  FakeDriver driver;
  CHECK_FALSE(driver.settle("large_local_memory,wgmma,").has_wgmma);
  CHECK(driver.tried_kibibytes.empty());
  CHECK_FALSE(driver.tried_wgmma);
}

}  // namespace
}  // namespace tw::test
