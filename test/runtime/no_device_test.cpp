#include "harness/harness.hpp"

namespace tw::test {

TEST_CASE("with no driver, the error says what to install") {
  CHECK(Device::all().empty());
  check_error([] { (void)Device::best(); }, {"no OpenCL device", "pocl-opencl-icd"},
              Error::Kind::device);
}

}  // namespace tw::test
