#include "harness/harness.hpp"
#include "runtime/build_log.hpp"
#include "runtime/device/vendors.hpp"

namespace tw::test {
namespace {

TEST_CASE("a build log is given the lines that its errors name") {
  for (const std::string message :
       {"error: /tmp/a-1.cl:2:5: no x", "<kernel>:2:5: error: no x", "0:2(5): error: no x",
        "ERROR: 0:2: no x", "0(2) : error C1008: no x"}) {
    CHECK(runtime::annotate_build_log(message, "one\ntwo\nthree") == message + "\n    2 | two\n");
  }
  CHECK(runtime::annotate_build_log("a.cl:9:1: error", "one") == "a.cl:9:1: error\n");
}

TEST_CASE("a GPU's names give its vendor and generation") {
  using enum Target::Vendor;
  CHECK(runtime::vendor_named_by("Mali-G710 r0p0 ARM") == mali);
  CHECK(runtime::vendor_named_by("PowerVR Rogue GE8320 Imagination Technologies") == powervr);
  CHECK(runtime::vendor_named_by("gfx1100 Advanced Micro Devices, Inc.") == amd);
  CHECK(runtime::vendor_named_by("llvmpipe Mesa") == other);
  constexpr std::string_view phone = "QUALCOMM Adreno(TM) OpenCL 3.0 Adreno(TM) 740";
  CHECK(runtime::vendor_named_by(phone) == adreno);
  CHECK(runtime::generation_named_by(adreno, phone) == 7);
  CHECK(runtime::generation_named_by(adreno, "Adreno (TM) 640") == 6);
  CHECK(runtime::generation_named_by(adreno, "QUALCOMM Adreno(TM)") == 0);
}

}  // namespace
}  // namespace tw::test
