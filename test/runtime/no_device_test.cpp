// The loaders look for drivers once, so each case needs a process of its own.

#include <fstream>

#include "runtime/fixtures.hpp"

namespace tw::test {
namespace {

TEST_CASE("with no driver, the error says what to install") {
  CHECK(Device::all().empty());
  check_error([] { (void)Device::best(); }, {"no OpenCL device", "pocl-opencl-icd"},
              Error::Kind::device);
}

TEST_CASE("with a broken driver, the error says why, and OpenGL ES in software is passed over") {
  const TemporaryFolder vendors;
  std::ofstream{vendors.path() + "/broken.icd"} << vendors.path() << "/libbroken.so\n";
  std::ofstream{vendors.path() + "/libbroken.so"} << "stub";
  const Override folder{"OCL_ICD_VENDORS", vendors.path()};
  const Override none{"TILEWRIGHT_DEVICE", ""};

  std::vector<std::string_view> parts{"broken.icd", "libbroken.so: file too short"};
  if (const std::vector<Device> others = Device::all(); !others.empty()) {
    if (!others[0].name().starts_with("llvmpipe")) return;
    parts.insert(parts.end(), {"llvmpipe", "TILEWRIGHT_DEVICE=gles"});
    CHECK(Device::find("gles").name() == others[0].name());
  }
  check_error([] { (void)Device::best(); }, parts, Error::Kind::device);
}

}  // namespace
}  // namespace tw::test
