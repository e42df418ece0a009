// A run over the stand-in proves something only if the stand-in refuses what Metal would.

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "harness/harness.hpp"
#include "metal/dispatch.hpp"

namespace tw::test {
namespace {

using Words = std::array<unsigned, 64>;

/// Runs `body` in one threadgroup of 64, and gives what it leaves in `out`, which starts as zeros.
Words run_body(const std::string& body) {
  const metal::Library library{R"(#include <metal_stdlib>
using namespace metal;
kernel void body(
    device uint* out [[buffer(1)]],
    constant float* ones [[buffer(0)]],
    texture2d<float, access::read> picture [[texture(0)]],
    uint3 id [[thread_position_in_threadgroup]]) {
  threadgroup uint shared[64];
)" + body + "\n}\n",
                               "body"};
  alignas(16) Words out{};
  alignas(16) std::array<float, 4> ones{1, 1, 1, 1};
  stand_in::Launch launch{};
  launch.buffers[0] = {true, ones.data(), sizeof ones};
  launch.buffers[1] = {true, out.data(), sizeof out};
  launch.textures[0] = {
      ones.data(), stand_in::TextureKind::plane, stand_in::Channel::floating, 4, 4, {1, 1, 1}};
  metal::dispatch(library, launch, {1, 1, 1}, {64, 1, 1});
  return out;
}

void check_failures(std::initializer_list<std::pair<const char*, std::string_view>> failures) {
  for (const auto& failure : failures) {
    INFO(std::string{failure.first});
    check_error([&] { run_body(failure.first); }, {failure.second}, Error::Kind::device);
  }
}

TEST_CASE("the stand-in compiles none of what Metal forbids") {
  check_failures({
      {"float4 x = int4(1);", "no viable conversion"},
      {"int4 x = float4(1.0f) < float4(2.0f);", "no viable conversion"},
      {"float4 x = float4(1.0f) + half4(1.0h);", "invalid operands"},
      {"float4 x = float4(1.0f, 2.0f, 3.0f);", "every lane"},
      {"float8 x;", "float8"},
      {"float2 x; x.z = 1.0f;", "no member named 'z'"},
      {"double x = 1;", "double"},
      {"int4 x = bool4(true) ? int4(1) : int4(2);", "not contextually convertible to 'bool'"},
      {"select(int4(1), int4(2), int4(-1));", "no matching function"},
      {"as_type<ushort>(short(1) + short(1));", "keeps the size"},
      {"min(1, 2u);", "one type"},
      {"precise::erf(1.0f);", "erf"},
      {"simd_shuffle(1L, 0);", "keeps the size"},
      {"ones[0] = 2.0f;", "read-only"},
      {"*(device uint4*)&shared[0] = uint4(1);", "address space"},
      {"*(uint4*)&out[0] = uint4(1);", "no address space"},
      {"atomic_fetch_add_explicit(&out[0], 1u, memory_order_relaxed);", "no matching function"},
      {"picture.write(float4(0.0f), uint2(0));", "cannot be written"},
      {"picture.read(int2(0));", "no viable conversion"},
  });
}

TEST_CASE("the stand-in stops at what Metal leaves undefined") {
  check_failures({
      {"if (id.x < 48) threadgroup_barrier(mem_flags::mem_threadgroup);", "only some threads"},
      {"if (id.x != 5) simd_shuffle(id.x, 5);", "only some threads"},
      {"simd_shuffle(id.x, 32);", "lane that is not there"},
      {"picture.read(uint2(id.x, 0));", "outside a texture"},
      {"*(device uint4*)&out[1] = uint4(1);", "undefined behaviour"},
      {"shared[id.x + 1] = 0;", "undefined behaviour"},
      {"out[0] = uint(-ones[0]);", "undefined behaviour"},
      {"out[0] = 2147483647 + int(id.x);", "undefined behaviour"},
      {"out[0] = 1 / id.x;", "undefined behaviour"},
  });
}

TEST_CASE("the stand-in's threads meet at barriers and shuffles, and nowhere else") {
  const auto mirror = [](const std::string& between) {
    return run_body("shared[id.x] = id.x + 1;" + between + "out[id.x] = shared[63 - id.x];");
  };
  const Words waited = mirror("threadgroup_barrier(mem_flags::mem_threadgroup);");
  const Words shuffled = run_body("out[id.x] = simd_shuffle(id.x, 31 - id.x % 32);");
  for (unsigned thread = 0; thread < 64; ++thread) {
    CHECK(waited.at(thread) == 64 - thread);
    CHECK(shuffled.at(thread) == (thread ^ 31));
  }
  CHECK(mirror("") != waited);
  CHECK(mirror("simd_shuffle(id.x, 0);") != waited);
}

}  // namespace
}  // namespace tw::test
