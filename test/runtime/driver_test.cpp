// The runtime's inner parts, on hand-written OpenCL C.

#include "abi/generated_kernel_internals.hpp"
#include "abi/resources.hpp"
#include "harness/harness.hpp"
#include "runtime/fixtures.hpp"
#include "runtime/launch/plan.hpp"
#include "runtime/opencl/backend.hpp"
#include "runtime/opencl/probes.hpp"

namespace tw::test {
namespace {

using runtime::Internals;
using enum Resource::Role;

/// Writes how often its setup function has run, what that saw, and its scalar.
GeneratedKernel counting_setups() {
  std::vector<Resource> resources{{"out", memory, Resource::Kind::buffer, i32, 0},
                                  {"notes", scratch, Resource::Kind::buffer, i32},
                                  {"size", size, Resource::Kind::scalar, i32, 0},
                                  {"stride", stride, Resource::Kind::scalar, i32, 0},
                                  {"at", offset, Resource::Kind::scalar, i32, 0},
                                  {"x", scalar, Resource::Kind::scalar, i32, 1}};
  abi::place(resources, {});
  GeneratedKernel code = GeneratedKernelInternals::make(
      {},
      R"(#define PARAMETERS global int* out, global int* notes, int4 v
         kernel void note(PARAMETERS) { notes[0] += 1; notes[1] = v.x * 100 + v.y * 10 + v.z; }
         kernel void tell(PARAMETERS) { out[0] = notes[0]; out[1] = notes[1]; out[2] = v.w; })",
      "tell", resources);
  GeneratedKernelInternals::add_setup(code, "note", 8);
  return code;
}

using Purpose = runtime::Plan::Purpose;

std::shared_ptr<const runtime::CommandList> record(runtime::Variant& variant, const Tensor& out,
                                                   int x, runtime::Scratch& scratch,
                                                   Purpose purpose) {
  REQUIRE(variant.build());
  const Scalar value{x};
  runtime::Operands operands{2};
  operands.values[0] = {&Internals::state(out), nullptr};
  operands.values[1] = {nullptr, &value};
  runtime::CheckedLaunch checked{
      .arguments = operands.describe(), .variant = &variant, .groups = {1, 1, 1}};
  checked.scalars.resize(abi::scalar_bytes(variant.code().resources()));
  abi::pack_scalars(variant.code().resources(), checked.arguments, checked.scalars);
  const auto plan = std::make_shared<runtime::Plan>(Internals::device(out), purpose);
  plan->add(std::make_shared<const runtime::CheckedLaunch>(std::move(checked)), operands);
  return {plan, &plan->record(scratch, {})};
}

std::vector<int> tell(const runtime::CommandList& commands, const Tensor& out) {
  CHECK(commands.enqueue({}, true, {}).seconds() >= 0);
  return out.view({3}, {1}).download<int>();
}

std::vector<int> tell(runtime::Variant& variant, const Tensor& out, int x,
                      const std::shared_ptr<runtime::Scratch>& lent = {}) {
  runtime::Scratch own{Internals::device(out)};
  return tell(*record(variant, out, x, lent ? *lent : own, Purpose::launch_once), out);
}

TEST_CASE("prepared launches that alternate run the setup function once each") {
  runtime::Variant variant{Internals::state(device()), counting_setups(), {}};
  runtime::Scratch own{Internals::state(device())};
  const Tensor a = device().allocate(i32, {9});
  const Tensor b = device().allocate(i32, {4});
  const auto first = record(variant, a, 7, own, Purpose::replay);
  const auto second = record(variant, b, 8, own, Purpose::replay);
  for (int round = 0; round < 3; ++round) {
    CHECK(tell(*first, a) == std::vector{1, 910, 7});
    CHECK(tell(*second, b) == std::vector{1, 410, 8});
  }
}

TEST_CASE("the setup function runs when a tensor has changed, and only then") {
  runtime::Variant variant{Internals::state(device()), counting_setups(), {}};
  const auto launch = [&](const Tensor& out, int x) { return tell(variant, out, x); };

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

TEST_CASE("a host's scratch memory is cleared and set up at each launch") {
  runtime::Variant variant{Internals::state(device()), counting_setups(), {}};
  const Tensor memory = device().upload(std::vector(1024, -1), {1024});
  const auto scratch = std::make_shared<runtime::Scratch>(memory, SourceLocation{});
  const Tensor out = device().allocate(i32, {9});
  CHECK(tell(variant, out, 7, scratch) == std::vector{1, 910, 7});
  CHECK(memory.slice(0, 0, 2).download<int>() == std::vector{1, 910});
  memory.upload(std::vector(1024, -1));
  CHECK(tell(variant, out, 8, scratch) == std::vector{1, 910, 8});
  CHECK(memory.download<int>().back() == -1);
}

TEST_CASE("the driver reports on a program") {
  const GeneratedKernel code = counting_setups();
  const std::string report = runtime::backend_of(device()).build(code)->report(code);
  CHECK(report.find("bytes of local memory") != std::string::npos);
  CHECK((report.find("registers: ") != std::string::npos) == device().target().has_inline_ptx);
}

TEST_CASE("a local array as large as the target says passes its probe") {
  const auto& backend = dynamic_cast<runtime::opencl::ClBackend&>(runtime::backend_of(device()));
  const auto probe =
      runtime::opencl::probes_for(backend.queue().device(), backend.info(), {}).local_array;
  CHECK(probe(std::min<std::int64_t>(device().target().local_memory_bytes, 226 << 10)));
}

TEST_CASE("a probe that has passed does not run again on the same driver") {
  const auto& backend = dynamic_cast<runtime::opencl::ClBackend&>(runtime::backend_of(device()));
  const TemporaryFolder folder;
  const auto passes = [&](const runtime::opencl::DeviceInfo& on,
                          const runtime::BackendInfo& driver) {
    const auto probes = runtime::opencl::probes_for(on, driver, {folder.path()});
    return std::pair{probes.local_array(4096), probes.fast_paths(device().target())};
  };
  runtime::opencl::DeviceInfo absent = backend.queue().device();
  absent.handle = cl::Device{};
  const std::pair failed{std::optional<std::uint32_t>{}, false};
  CHECK(passes(absent, backend.info()) == failed);
  const auto passed = passes(backend.queue().device(), backend.info());
  CHECK((passed.first && passed.second));
  CHECK(passes(absent, backend.info()) == passed);

  runtime::BackendInfo updated = backend.info();
  updated.driver_version += ".1";
  CHECK(passes(absent, updated) == failed);
}

}  // namespace
}  // namespace tw::test
