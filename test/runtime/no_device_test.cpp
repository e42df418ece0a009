// The loaders look for drivers once, so each case needs a process of its own.

#include <fstream>

#include "runtime/fixtures.hpp"
#include "tilewright/opencl.hpp"

namespace tw::test {
namespace {

TEST_CASE("with no driver, the error says what to install") {
  CHECK(Device::all().empty());
  check_error([] { (void)Device::best(); }, {"no OpenCL device", "pocl-opencl-icd"},
              Error::Kind::device);
}

TEST_CASE("with no loader, kernels are generated and interpreted, and the error names the loader") {
  CHECK(generate(scale(), Target{}).source().find("kernel") != std::string::npos);
  Floats values{1, 2};
  interpret(scale(), {HostTensor::of(values, {2}), HostTensor::of(values, {2}), 3.0f});
  CHECK(values == Floats{3, 6});
  CHECK(Device::all().empty());
  check_error([] { (void)Device::best(); },
              {"ocl-icd-libopencl1", "libOpenCL.so.1: file too short"}, Error::Kind::device);
  check_error([] { (void)opencl::adopt(reinterpret_cast<cl_command_queue>(&errno)); },
              {"loader is missing"}, Error::Kind::device);
}

TEST_CASE("with a phone's library in the loader's place, kernels run") {
  const Tensor x = counting(3);
  device().compile(scale())(x, x, 2.0f);
  CHECK(x.download<float>() == multiples(2, 3));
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
