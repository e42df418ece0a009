// What the compiler makes of the reports of devices that are not here.

#include <cmath>

#include "harness/harness.hpp"
#include "runtime/opencl/target_query.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

using runtime::opencl::DeviceReport;
using runtime::opencl::target_for;

/// Each group of 32 reverses its elements through local memory, and adds `addend` to them.
Kernel reverse_groups(DataType type, std::optional<float> addend) {
  KernelWriter w{"reverse"};
  const auto x = w.declare_tensor_argument("x", {type, {32}});
  w.set_group_size({32});
  const auto [at] = w.cover(x, {1});
  const auto shared = w.declare_local_tile("shared", {type, {32}});
  w.store(shared, w.load(x, {at}), {w.local_id(0)});
  w.barrier();
  const Value opposite = w.load(shared, {31 - w.local_id(0)});
  w.store(x, addend ? opposite + *addend : opposite, {at});
  return w.emit_kernel();
}

TEST_CASE("a GPU behind PoCL is lowered for as any other GPU") {
  DeviceReport report{.platform = std::string{runtime::pocl_platform}, .native_float_lanes = 4};
  const Kernel kernel = reverse_groups(f32, 1);
  CHECK(target_for(report).kind == Target::Kind::gpu);
  CHECK(generate(kernel, target_for(report)).source() == generate(kernel, Target{}).source());
  CHECK(generate(kernel, target_for(report)).group_size()[0] == 32);
  CHECK_FALSE(has_fault({report.platform}, runtime::Fault::half_image_writes));

  report.type = CL_DEVICE_TYPE_CPU;
  CHECK(generate(kernel, target_for(report)).group_size()[0] == 1);
}

TEST_CASE("f16 goes through f32 where it rounds toward zero, or has no infinities") {
  const auto target_with = [](cl_device_fp_config config) {
    return target_for({.extensions = "cl_khr_fp16", .half_config = config});
  };
  const Kernel kernel = reverse_groups(f16, 3);
  const auto computes_in_half = [&](const Target& target) {
    return generate(kernel, target).source().find("cl_khr_fp16") != std::string::npos;
  };
  CHECK(computes_in_half(target_with(CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN)));
  for (const int config : {CL_FP_ROUND_TO_ZERO | CL_FP_INF_NAN, CL_FP_ROUND_TO_NEAREST, 0}) {
    CHECK_FALSE(computes_in_half(target_with(config)));
    std::vector<float> values(32, 2048);
    values.front() = INFINITY;
    const Array x{f16, {32}, values};
    Backend{"through f32", target_with(config)}.run(kernel, {x});
    CHECK(x.doubles().front() == 2052);
    CHECK(x.doubles().back() == HUGE_VAL);
  }
}

TEST_CASE("floats are only moved where f32 rounds toward zero, or has no infinities") {
  for (const int config : {CL_FP_ROUND_TO_ZERO | CL_FP_INF_NAN, CL_FP_ROUND_TO_NEAREST}) {
    const Target target = target_for({.single_config = static_cast<cl_device_fp_config>(config)});
    for (const DataType type : {f32, f16}) {
      check_error([&] { (void)generate(reverse_groups(type, 1), target); }, {"toward zero"});
      CHECK_NOTHROW((void)generate(reverse_groups(type, {}), target));
    }
  }
}

TEST_CASE("Metal's source refuses fast math, and its plan a grid that positions cannot count") {
  KernelWriter w{"wide"};
  w.set_group_size({256});
  w.set_grid({w.declare_scalar_argument("groups", index)});
  const GeneratedKernel code =
      generate(w.emit_kernel(), Target::named("metal-3"), {.facts = {.wide_index = true}});
  CHECK(code.source().find("defined(__FAST_MATH__)\n#error") != std::string::npos);
  CHECK(code.plan({(1 << 24) - 1}).group_counts[0] == (1 << 24) - 1);
  check_error([&] { (void)code.plan({1 << 24}); }, {"dimension 0", "32 bits"});
}

}  // namespace
}  // namespace tw::test
