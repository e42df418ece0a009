#include <numeric>
#include <thread>

#include "harness/harness.hpp"
#include "runtime/gles/backend.hpp"
#include "runtime/gles/float_probe.hpp"
#include "runtime/handles.hpp"
#include "tilewright/tilewright.hpp"

namespace tw::test {
namespace {

TEST_CASE("OpenGL ES is there for the asking, and is the last choice") {
  CHECK(device().target().api == Target::Api::opengl_es);
  CHECK(Device::find("").target().api == Target::Api::opencl);
  CHECK(Device::all().back().name() == device().name());
}

TEST_CASE("a probe finds floats that round toward zero, or lack infinities or NaN") {
  CHECK(device().target().has_ieee_f32);
  const auto& backend = dynamic_cast<runtime::gles::GlBackend&>(runtime::backend_of(device()));
  for (const char* flaw : {"x[5] = x[0];", "x[6] = x[2];", "x[7] = 0.0;"}) {
    std::string source = runtime::gles::float_probe_source;
    source.insert(source.rfind('}'), flaw);
    CHECK_FALSE(runtime::gles::probe_floats(backend.context(), source));
  }
}

TEST_CASE("a grid above the limit of a dispatch is split, and its ids run on") {
  KernelWriter w{"ids"};
  const auto out = w.declare_tensor_argument("out", {i32, {dynamic, dynamic}});
  w.set_group_size({1, 2});
  w.set_grid({out.dim(0), out.dim(1) / 2});
  const Value number =
      cast(w.group_id(0), i32) * cast(w.group_count(1), i32) * 2 + cast(w.global_id(1), i32);
  w.store(out, number, {w.global_id(0), w.group_id(1) * 2 + w.local_id(1)});
  const Launcher launch = device().compile(w.emit_kernel());

  constexpr int groups = 70'000;
  std::vector<int> expected(std::size_t{2} * groups);
  std::iota(expected.begin(), expected.end(), 0);
  for (const Shape& shape : {Shape{groups, 2}, Shape{1, std::int64_t{2} * groups}}) {
    const Tensor ids = device().allocate(i32, shape);
    CHECK(launch.timed()(ids).seconds() > 0);
    CHECK(ids.download<int>() == expected);
  }
}

Kernel count_turns() {
  KernelWriter w{"turns"};
  const auto out = w.declare_tensor_argument("out", {u32, {1}});
  Tile state = w.declare_tile("state", {u32}, 0);
  w.for_range(0, w.declare_scalar_argument("turns", index), 1,
              [&](const Value&) { state = state * 3 + 1; });
  w.store(out, state, {0});
  return w.emit_kernel();
}

std::vector<std::uint32_t> state_after(int turns) {
  std::uint32_t state = 0;
  for (int turn = 0; turn < turns; ++turn) state = state * 3 + 1;
  return {state};
}

TEST_CASE("threads share the device") {
  const Launcher launch = device().compile(count_turns());
  std::array<std::vector<std::uint32_t>, 4> found;
  std::vector<std::thread> threads;
  threads.reserve(found.size());
  for (int number = 0; number < std::ssize(found); ++number) {
    threads.emplace_back([&, number] {
      const Tensor out = device().allocate(u32, {1});
      for (int round = 0; round < 20; ++round) launch(out, number + round);
      found.at(number) = out.download<std::uint32_t>();
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (int number = 0; number < std::ssize(found); ++number)
    CHECK(found.at(number) == state_after(number + 19));
}

TEST_CASE("a driver's complaint comes with the line that it is about") {
  KernelWriter w{"broken"};
  w.raw_code("$0[0] = no_such_name;", {w.declare_tensor_argument("x", {i32, {1}})});
  const Kernel kernel = w.emit_kernel();
  check_error([&] { device().compile(kernel)(device().allocate(i32, {1})); },
              {"x[0] = no_such_name;"}, Error::Kind::device);
}

}  // namespace
}  // namespace tw::test
