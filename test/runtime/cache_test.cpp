#include "runtime/fixtures.hpp"

namespace tw::test {
namespace {

Device device_with_cache(const CacheFolder& folder) {
  Device fresh = Device::best();
  (void)fresh.target();  // The results of its probes are not to count among the entries.
  fresh.set_cache_folder(folder);
  return fresh;
}

/// Runs one kernel from two launchers, and gives how many programs were compiled and loaded.
std::pair<int, int> run_twice(const Device& on) {
  const Tensor x = counting(9, on);
  on.compile(scale())(x, x, 2.0f);
  on.compile(scale())(x, x, 3.0f);
  CHECK(x.download<float>() == multiples(6, 9));
  return {on.cache_statistics().compiled, on.cache_statistics().loaded};
}

TEST_CASE("the driver's program comes back from memory, from the folder and from an export") {
  const TemporaryFolder temporary;
  const Device first = device_with_cache({temporary.path()});
  CHECK(run_twice(first) == std::pair{1, 0});
  REQUIRE(temporary.files().size() == 1);
  const Device second = device_with_cache({temporary.path()});
  CHECK(run_twice(second) == std::pair{0, 1});

  for (const Device& exporter : {first, second}) {
    const Device shipped_to = device_with_cache({});
    CHECK(shipped_to.import_cache(exporter.export_cache()) == 1);
    CHECK(run_twice(shipped_to) == std::pair{0, 1});
  }

  std::filesystem::resize_file(temporary.files().at(0), 1000);
  CHECK(run_twice(device_with_cache({temporary.path()})) == std::pair{1, 0});
}

TEST_CASE("a program is saved even if nobody waits for it") {
  const TemporaryFolder temporary;
  {
    const Device own = device_with_cache({temporary.path()});
    const Tensor x = counting(9, own);
    own.compile(scale())(x, x, 2.0f);
  }
  CHECK(temporary.files().size() == 1);
}

TEST_CASE("a relative folder is the one that it named when it was set") {
  CHECK(device_with_cache({"here"}).cache_folder().path ==
        std::filesystem::current_path() / "here");
  CHECK(device_with_cache({}).cache_folder().path.empty());
}

TEST_CASE("a thousand sizes take at most eight compilations") {
  for (const Target& target : {device().target(), Target{}}) {
    const Device own = device_with_cache({});
    const Launcher launch = own.compile(scale(), target);
    int right = 0;
    for (int size = 1; size <= 1000; ++size) {
      const Tensor y = own.allocate(f32, {size});
      launch(counting(size, own), y, 2.0f);
      if (y.download<float>() == multiples(2, size)) ++right;
    }
    CHECK(right == 1000);
    CHECK(own.cache_statistics().compiled <= 8);
  }
}

}  // namespace
}  // namespace tw::test
