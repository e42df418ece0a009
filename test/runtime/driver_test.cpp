// The runtime's inner parts, on hand-written OpenCL C.

#include "artifact/generated_kernel_access.hpp"
#include "artifact/resources.hpp"
#include "harness/harness.hpp"
#include "runtime/probes.hpp"
#include "runtime/program.hpp"

namespace tw::test {
namespace {

using runtime::Access;
using enum Resource::Role;

std::shared_ptr<const runtime::DeviceState> device_state() {
  return Access::buffer(device().allocate(i32, {1})).device;
}

/// Writes how often its setup function has run, what that saw, and its scalar.
GeneratedKernel counting_setups() {
  std::vector<Resource> resources{{"out", memory, Resource::Kind::buffer, i32, 0},
                                  {"notes", scratch, Resource::Kind::buffer, i32},
                                  {"size", size, Resource::Kind::scalar, i32, 0},
                                  {"stride", stride, Resource::Kind::scalar, i32, 0},
                                  {"at", offset, Resource::Kind::scalar, i32, 0},
                                  {"x", scalar, Resource::Kind::scalar, i32, 1}};
  artifact::place(resources, {});
  GeneratedKernel code =
      GeneratedKernelAccess::make({},
                                  R"(#define PARAMETERS global int* out, global int* notes, int4 v
         kernel void note(PARAMETERS) { notes[0] += 1; notes[1] = v.x * 100 + v.y * 10 + v.z; }
         kernel void tell(PARAMETERS) { out[0] = notes[0]; out[1] = notes[1]; out[2] = v.w; })",
                                  "tell", resources);
  GeneratedKernelAccess::add_setup(code, "note", 8);
  return code;
}

TEST_CASE("the setup function runs when a tensor has changed, and only then") {
  runtime::Program program{device_state(), counting_setups(), {}};
  const auto launch = [&](const Tensor& out, int x) {
    const std::vector<ir::LaunchArgument> arguments{
        ir::TensorArgument{i32, out.shape(), out.strides(), out.offset(), &Access::buffer(out)},
        Scalar{x}};
    program.enqueue(arguments, {1, 1, 1}, {}, {}).wait();
    return out.view({3}, {1}).download<int>();
  };

  const Tensor first = device().allocate(i32, {9});
  CHECK(launch(first, 7) == std::vector{1, 910, 7});
  CHECK(launch(first, 8) == std::vector{1, 910, 8});
  CHECK(launch(first.view({4}, {1}), 0) == std::vector{2, 410, 0});
  CHECK(launch(first.view({4}, {2}), 0) == std::vector{3, 420, 0});
  CHECK(launch(first.view({4}, {2}, 1), 0) == std::vector{4, 421, 0});
  CHECK(launch(first.view({4}, {2}, 1), 0) == std::vector{4, 421, 0});
  // Each of these is freed before the next is made, and so is likely to have its address.
  for (const int setups : {5, 6, 7}) {
    CHECK(launch(device().allocate(i32, {9}), 0) == std::vector{setups, 910, 0});
  }
}

TEST_CASE("a report holds the compiler's part and then the driver's") {
  GeneratedKernel code = counting_setups();
  GeneratedKernelAccess::add_report(code, "one stage");
  const std::string report = runtime::Program{device_state(), code, {}}.report({});
  CHECK(report.starts_with("one stage\n"));
  CHECK(report.find("bytes of local memory") != std::string::npos);
  CHECK((report.find("registers: ") != std::string::npos) == device().target().has_inline_ptx);
}

TEST_CASE("a local array as large as the target says passes its probe") {
  const auto probe = runtime::probes_for(device_state()->info).local_array;
  CHECK(probe(std::min<std::int64_t>(device().target().local_memory_bytes, 226 << 10)));
}

}  // namespace
}  // namespace tw::test
