#include "runtime/opencl/probes.hpp"

#include "compile/compile.hpp"
#include "harness/harness.hpp"
#include "runtime/handles.hpp"
#include "runtime/opencl/backend.hpp"
#include "runtime/opencl/producer_probe.hpp"
#include "runtime/opencl/product_probe.hpp"

namespace tw::test {
namespace {

using runtime::opencl::ProbeKernel;

bool has_text(const ProbeKernel& probe, std::string_view text) {
  return probe.code().source().find(text) != std::string::npos;
}

TEST_CASE("the probe takes every fast path that its target allows") {
  const ProbeKernel hopper{Target::named("nvidia-h100")};
  const ProbeKernel ampere{Target::named("nvidia-a100")};
  const ProbeKernel turing{{.has_inline_ptx = true, .compute_capability = 75}};
  for (const char* text :
       {"wgmma.mma_async", "cp.async.bulk.tensor.2d", "global_stride", "tw_tma_store_2d"}) {
    CHECK_MESSAGE(has_text(hopper, text), std::string{text});
    CHECK_FALSE(has_text(ampere, text));
  }
  for (const char* text : {"mma.sync", "ldmatrix", "cp.async.cg", "cvt.rn.f16x2", "fma.rn.f16x2",
                           "atom.global.add.f32"}) {
    CHECK_MESSAGE((has_text(hopper, text) && has_text(ampere, text)), std::string{text});
    CHECK_FALSE(has_text(turing, text));
  }
  for (const char* text : {"shfl.sync", "ex2.approx"})
    CHECK((has_text(hopper, text) && has_text(ampere, text) && has_text(turing, text)));
}

TEST_CASE("the probe expects the values that its instructions give") {
  for (const char* name : {"nvidia-h100", "nvidia-a100"}) {
    const ProbeKernel probe{Target::named(name)};
    ProbeKernel::Memories memories = ProbeKernel::memories();
    CHECK_FALSE(probe.is_right(memories));
    interpret(lower(probe.kernel(), probe.target(), {.facts = ProbeKernel::facts()}),
              {HostTensor{f16, memories[0], {64, 96}}, HostTensor{i32, memories[1], {128}},
               HostTensor{f32, memories[2], {4}}, HostTensor{f16, memories[3], {64, 32}},
               HostTensor{f16, memories[4], {64, 32}}});
    CHECK(probe.is_right(memories));
  }
}

TEST_CASE(
    "the producer's probe moves registers, takes turns, and expects the values that it gives") {
  Target target = Target::named("nvidia-h100");
  target.producers = Target::Producers::giving;
  const runtime::opencl::ProducerProbe probe{target};
  for (const char* text : {"setmaxnreg.dec", "setmaxnreg.inc", "bar.arrive"})
    CHECK_MESSAGE(probe.code().source().find(text) != std::string::npos, std::string{text});
  ProbeKernel::Memories memories = runtime::opencl::ProducerProbe::memories();
  CHECK_FALSE(runtime::opencl::ProducerProbe::is_right(memories));
  interpret(
      lower(probe.kernel(), probe.target(), {.facts = runtime::opencl::ProducerProbe::facts()}),
      {HostTensor{f16, memories[0], {256, 128}}, HostTensor{f16, memories[1], {256, 128}}});
  CHECK(runtime::opencl::ProducerProbe::is_right(memories));
}

TEST_CASE("bytes are multiplied in halves where LLVM cannot shuffle 64") {
  Target target = Target::named("cpu-avx512");
  target.integer_dot = Target::IntegerDot::x86_avx2;
  const runtime::opencl::ProductProbe probe{target, runtime::opencl::ProductPath::dots};
  std::string source = probe.code().source();
  const std::string_view condition = "__clang_major__ >= 16 && __clang_major__ < 19";
  REQUIRE(source.find(condition) != std::string::npos);
  source.replace(source.find(condition), condition.size(), "1");

  const auto* backend = dynamic_cast<runtime::opencl::ClBackend*>(&runtime::backend_of(device()));
  const Target& own = device().target();
  if (backend != nullptr && own.vector_bytes == 64 && own.integer_dot != Target::IntegerDot::none)
    CHECK(passes_as(backend->queue().device(), probe, source));
}

TEST_CASE("a probe fails on a driver that gives wrong values") {
  const auto* backend = dynamic_cast<runtime::opencl::ClBackend*>(&runtime::backend_of(device()));
  if (backend == nullptr) return;
  const ProbeKernel probe{device().target()};
  const auto passes_with = [&](std::string_view right, std::string_view wrong) {
    std::string source = probe.code().source();
    REQUIRE(source.find(right) != std::string::npos);
    for (std::size_t at = source.find(right); at != std::string::npos;
         at = source.find(right, at + wrong.size())) {
      source.replace(at, right.size(), wrong);
    }
    return passes_as(backend->queue().device(), probe, source);
  };
  CHECK(passes_with("round(", "round("));
  CHECK_FALSE(passes_with("round(", "-round("));
  if (!device().target().has_wgmma) return;
  // These are the drivers before CUDA 12.5.
  CHECK_FALSE(passes_with("stride0 * 2 :", "stride0 * 2 * 16 :"));
  CHECK_FALSE(passes_with("tensormap.replace", "tensormap.unknown"));
}

TEST_CASE("the low-bit probe has every instruction, and expects the values that they give") {
  using enum runtime::opencl::ProductPath;
  const std::vector<std::tuple<const char*, runtime::opencl::ProductPath, std::vector<std::string>>>
      cases{{"cpu-avx2", dots, {"pmaddubsw", "pmaddwd"}},
            {"cpu-avx512", amx, {"tdpbf16ps", "tdpbssd", "tdpbsud", "tdpbusd", "tdpbuud"}},
            {"nvidia-a100", dots, {"dp4a.u32.s32", "dp4a.s32.u32", "dp4a.s32.s32", "dp4a.u32.u32"}},
            {"nvidia-a100", matrices, {"s32.u8.s8.s32", "s32.s8.u8.s32"}},
            {"nvidia-h100",
             matrices,
             {"k32.s32.u8.s8", "k32.s32.s8.u8", "s32.u8.s8.s32", "e4m3.e4m3", "e4m3.e5m2",
              "e5m2.e4m3", "e5m2.e5m2"}}};
  for (const auto& [name, path, texts] : cases) {
    Target target = Target::named(name);
    if (path == amx) target.amx = Target::Amx::assembly;
    const runtime::opencl::ProductProbe probe{target, path};
    for (const std::string& text : texts)
      CHECK_MESSAGE(probe.code().source().find(text) != std::string::npos, text);
    ProbeKernel::Memories memories = probe.memories();
    CHECK_FALSE(probe.is_right(memories));
    const Shape results{std::ssize(memories[1]) / (std::int64_t{4} * 64 * 32), 64, 32};
    interpret(lower(probe.kernel(), target),
              {HostTensor{u8, memories[0], {64, 32}}, HostTensor{f32, memories[1], results}});
    CHECK(probe.is_right(memories));
  }
}

TEST_CASE("a dot instruction that fails its probe gives way to the next") {
  using enum Target::IntegerDot;
  const auto settle = [](Target::IntegerDot reported, Target::IntegerDot sound) {
    const auto passes = [=](const Target& target, runtime::opencl::ProductPath path) {
      return path == runtime::opencl::ProductPath::dots && target.integer_dot == sound;
    };
    const Target settled = runtime::opencl::settle_low_bit_products(
        {.integer_dot = reported, .has_low_bit_matrices = true}, {{}, {}, passes});
    CHECK_FALSE(settled.has_low_bit_matrices);
    return settled.integer_dot;
  };
  CHECK(settle(x86_vnni, x86_vnni) == x86_vnni);
  CHECK(settle(x86_vnni, x86_avx2) == x86_avx2);
  CHECK(settle(x86_vnni, none) == none);
  CHECK(settle(khronos, x86_avx2) == none);
}

TEST_CASE("AMX needs the user's consent, the system's, and a probe that passes") {
  const auto keeps = [](const char* disabled, bool is_granted, bool passes) {
    bool was_requested = false;
    const runtime::opencl::Probes probes{
        .local_array = {},
        .fast_paths = {},
        .products = [=](const Target&, runtime::opencl::ProductPath) { return passes; },
        .request_amx =
            [&] {
              was_requested = true;
              return is_granted;
            }};
    const Target settled = settle_abilities({.amx = Target::Amx::built_ins},
                                            runtime::opencl::parse_disabled(disabled), probes);
    CHECK(was_requested == std::string_view{disabled}.empty());
    return settle_low_bit_products(settled, probes).amx == Target::Amx::built_ins;
  };
  CHECK(keeps("", true, true));
  CHECK_FALSE(keeps("tensor_cores", true, true));
  CHECK_FALSE(keeps("", false, true));
  CHECK_FALSE(keeps("", true, false));
}

TEST_CASE("a tensor map is acquired, and then waited for") {
  const std::string source = ProbeKernel{Target::named("nvidia-h100")}.code().source();
  const std::size_t acquired = source.find("fence.proxy.tensormap::generic.acquire");
  const std::size_t awaited =
      source.find("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;", acquired);
  CHECK(awaited < source.find("return map;"));
}

TEST_CASE("another target brings no fast path that has failed the device's probes") {
  const Target hopper = Target::named("nvidia-h100");
  const ProbeKernel probe{hopper};
  const auto build_for = [&](const Target& device) {
    (void)compile::generate_to_build(compile::canonicalise(probe.kernel(), hopper), hopper,
                                     ProbeKernel::facts(), device);
  };
  Target device = hopper;
  build_for(device);
  device.local_memory_bytes = 1024;
  check_error([&] { build_for(device); }, {"local memory", "its own target"});
  device = hopper;
  device.has_wgmma = false;
  check_error([&] { build_for(device); }, {"wgmma", "its own target"});
  device.compute_capability = 0;
  check_error([&] { build_for(device); }, {"tensor cores"});
  device.has_inline_ptx = false;
  check_error([&] { build_for(device); }, {"PTX"});
}

}  // namespace
}  // namespace tw::test
