#include <optional>
#include <set>

#include "runtime/fixtures.hpp"

namespace tw::test {
namespace {

TEST_CASE("a report checks its arguments, and launches nothing") {
  const Launcher launch = device().compile(scale());
  const Tensor x = counting(5);
  CHECK(launch.report({x, x, 2.0f}).find("private memory") != std::string::npos);
  CHECK(x.download<float>() == multiples(1, 5));
  check_error([&] { (void)launch.report({x, counting(6), 2.0f}); }, {"one result for each value"});
}

TEST_CASE("launches run in order, each with its own arguments") {
  const Launcher launch = device().compile(scale());
  const Tensor x = counting(1001);
  const Tensor y = device().allocate(f32, {1001});
  launch(x, y, 2.0f);
  launch(y, y, 3.0f);
  launch({y, x, 0.5f});
  CHECK(y.download<float>() == multiples(6, 1001));
  CHECK(x.download<float>() == multiples(3, 1001));
}

TEST_CASE("one launcher takes dense, misaligned and strided views, under either kind of target") {
  for (const Target& target : {device().target(), Target{}}) {
    const Launcher launch = device().compile(scale(), target);
    const Tensor x = counting(12);
    const Tensor y = device().upload(Floats(10, -1), {10});
    launch(x.slice(0, 0, 8), y.slice(0, 0, 8), 1.0f);
    CHECK(y.download<float>() == Floats{0, 1, 2, 3, 4, 5, 6, 7, -1, -1});
    launch(x.slice(0, 3, 11), y.slice(0, 1, 9), 1.0f);
    CHECK(y.download<float>() == Floats{0, 3, 4, 5, 6, 7, 8, 9, 10, -1});
    launch(x.view({4}, {3}, 1), y.view({4}, {2}), -1.0f);
    CHECK(y.download<float>() == Floats{-1, 3, -4, 5, -7, 7, -10, 9, 10, -1});
  }
}

TEST_CASE("a new size alone makes no new variant") {
  const Tensor x = counting(100);
  const Tensor y = counting(100);
  const auto count_variants = [&](const Launcher& launch, int step) {
    std::set<std::string> sources;
    for (int size = 100; size >= 0; size -= step) {
      sources.insert(launch.source({x.slice(0, 0, size), y.slice(0, 0, size), 1.0f}));
    }
    return sources.size();
  };
  CHECK(count_variants(device().compile(scale(), Target::named("cpu-avx2")), 1) == 1);
  const Launcher gpu = device().compile(scale(), Target{});
  CHECK(count_variants(gpu, 4) == 1);
  CHECK(count_variants(gpu, 1) <= 2);
  CHECK(gpu.source({x, y, 1.0f}) != gpu.source({x.view({100}, {0}), y, 1.0f}));
}

TEST_CASE("scalars of every type arrive whole") {
  for (const Scalar value :
       std::vector<Scalar>{true, std::int8_t{-3}, std::uint16_t{65535}, -70000,
                           std::int64_t{-5'000'000'000}, Half{1.5f}, BFloat16{-3e38f}, 0.1f, 0.1}) {
    KernelWriter w{"pass_scalar"};
    const auto out = w.declare_tensor_argument("out", {value.type(), {1}});
    w.store(out, w.declare_scalar_argument("value", value.type()), {0});
    const Array result{value.type(), {1}};
    run(w.emit_kernel(), {result, value}, [&] { check_values(result, {value}); });
  }
}

TEST_CASE("an index argument widens the index when it must") {
  KernelWriter w{"next"};
  const auto out = w.declare_tensor_argument("out", {i64, {1}});
  w.store(out, cast(w.declare_scalar_argument("n", index) + 1, i64), {0});
  const Launcher launch = device().compile(w.emit_kernel());
  const Tensor result = device().allocate(i64, {1});
  for (const std::int64_t n : std::vector<std::int64_t>{-5, 2'147'483'647, 1LL << 40, 7}) {
    launch(result, n);
    CHECK(result.download<std::int64_t>().at(0) == n + 1);
  }
}

TEST_CASE("an event gives the device's time, and none for an empty launch") {
  const Launcher untimed = device().compile(scale());
  const Launcher launch = untimed.timed();
  const Tensor x = counting(1 << 16);
  const Event first = launch(x, x, 2.0f);
  const Event empty = launch.after({first})(counting(0), counting(0), 2.0f);
  const Event last = untimed.after({empty})(x, x, 2.0f);
  last.wait();
  check_error([&] { (void)last.seconds(); }, {"timed()"});
  CHECK(first.seconds() > 0);
  CHECK(empty.seconds() == 0);
  CHECK(x.download<float>() == multiples(4, 1 << 16));
}

TEST_CASE("a launch in place is proved again when an integer or a view changes") {
  KernelWriter w{"shift"};
  const auto in = w.declare_tensor_argument("in", {f32, {dynamic}});
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic}});
  const Value shift = w.declare_scalar_argument("shift", i32);
  const auto [i] = w.cover(out, {1});
  w.store(out, w.load(in, {i + cast(shift, index)}) * 2, {i});
  const Kernel kernel = w.emit_kernel();
  const Launcher launch = device().compile(kernel);
  const Tensor x = counting(4);
  launch(x, x, 0);
  launch(x, x, 0);
  check_error([&] { launch(x, x, 1); }, {"cannot work in place", "store at line"});
  launch(x.slice(0, 0, 3), x.slice(0, 0, 3), 0);
  check_error([&] { launch(x.slice(0, 0, 3), x.slice(0, 1, 4), 0); }, {"not the same view"});
  CHECK(x.download<float>() == Floats{0, 8, 16, 12});

  const GeneratedKernel code = generate(kernel, device().target());
  const TensorGeometry four{{4}};
  CHECK(code.plan({four, four, 1}, {&x, &code}).group_counts[0] == 1);
  check_error([&] { (void)code.plan({four, four, 1}, {&x, &x}); }, {"cannot work in place"});
}

TEST_CASE("a view whose elements overlap takes no upload and no copy") {
  const Tensor x = counting(4);
  const Tensor repeated = x.view({2, 2}, {0, 1});
  check_error([&] { repeated.upload(Floats{5, 6, 7, 8}); }, {"elements overlap"});
  check_error([&] { repeated.copy_from(counting(4).view({2, 2}, {2, 1})); }, {"elements overlap"});
  CHECK(x.download<float>() == Floats{0, 1, 2, 3});
}

TEST_CASE("a launch like the last one is still checked in whatever differs") {
  KernelWriter w{"reverse"};
  const auto in = w.declare_tensor_argument("in", {f32, {dynamic}});
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic}});
  const Value factor = w.declare_scalar_argument("factor", f32);
  w.require(factor > 0);
  w.require_apart(out, in);
  const auto [i] = w.cover(out, {1});
  w.store(out, w.load(in, {in.dim(0) - 1 - i}) * factor, {i});
  const Launcher launch = device().compile(w.emit_kernel());
  const Tensor x = counting(4);
  const Tensor y = counting(4);
  const auto check_refused = [&](const std::vector<Argument>& arguments, std::string_view reason) {
    launch(x, y, 2.0f);
    for (int attempt = 0; attempt < 2; ++attempt) check_error([&] { launch(arguments); }, {reason});
  };
  check_refused({x, y, -2.0f}, "requirement");
  check_refused({x, y, 2}, "factor");
  check_refused({x, x, 2.0f}, "in place");
  check_refused({device().allocate(i32, {4}), y, 2.0f}, "element type");

  const Tensor z = counting(4);
  launch.on(Window{{{0, 2}}})(x, z, 2.0f);
  CHECK(z.download<float>() == Floats{6, 4, 2, 3});
  launch(x, z, 2.0f);
  CHECK(z.download<float>() == Floats{6, 4, 2, 0});
  launch(z, x, 2.0f);
  CHECK(x.download<float>() == Floats{0, 4, 8, 12});
}

TEST_CASE("tensors side by side in one buffer run the code of separate ones") {
  const Launcher launch = device().compile(scale());
  const std::string separate = launch.source({counting(8), counting(8), 2.0f});
  const Tensor arena = counting(16);
  const Tensor low = arena.slice(0, 0, 8);
  const Tensor high = arena.slice(0, 8, 16);
  CHECK(launch.source({low, high, 2.0f}) == separate);
  CHECK(launch.source({high, low, 2.0f}) == separate);
  CHECK(launch.source({low, low, 2.0f}) != separate);
  launch(low, high, 2.0f);
  CHECK(high.download<float>() == multiples(2, 8));
}

TEST_CASE("events cross between devices, and tensors do not") {
  const Device other = Device::best();
  const Tensor here = counting(5);
  const Tensor there = counting(5, other);
  const Launcher launch = device().compile(scale());
  launch.after({other.compile(scale())(there, there, 2.0f)})(here, here, 3.0f);
  CHECK(here.download<float>() == multiples(3, 5));
  CHECK(there.download<float>() == multiples(2, 5));
  check_error([&] { launch(here, there, 1.0f); }, {"\"out\"", "another Device"});
}

TEST_CASE("wrong arguments are named at the caller's line, and nothing runs") {
  const Launcher launch = device().compile(scale());
  const Tensor x = counting(4);
  const Tensor ints = device().allocate(i32, {4});
  const Tensor square = x.view({2, 2}, {2, 1});
  CHECK(check_error([&] { launch(); }, {"3 arguments"}) == __LINE__);
  CHECK(check_error([&] { launch(x, x); }, {"\"factor\"", "missing"}) == __LINE__);
  CHECK(check_error([&] { launch(ints, x, 2.0f); }, {"\"in\"", "i32"}) == __LINE__);
  CHECK(check_error([&] { launch({x, square, 2.0f}); }, {"\"out\"", "rank"}) == __LINE__);
  CHECK(check_error([&] { launch(2.0f, x, 2.0f); }, {"\"in\"", "tensor"}) == __LINE__);
  CHECK(check_error([&] { launch(x, x, x); }, {"\"factor\"", "scalar"}) == __LINE__);
  check_error([&] { launch(counting(3), x, 2.0f); }, {"one result for each value"});
  CHECK(x.download<float>() == multiples(1, 4));

  KernelWriter w{"fixed"};
  w.store(w.declare_tensor_argument("three", {f32, {3}}), 1.0f, {0});
  const Launcher fixed = device().compile(w.emit_kernel());
  CHECK(check_error([&] { fixed(x); }, {"\"three\"", "[3]", "[4]"}) == __LINE__);
}

TEST_CASE("a group above the device's limit is an error that names the limit") {
  const int limit = device().target().max_group_size;
  KernelWriter w{"crowd"};
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic}});
  w.set_group_size({limit, 2});
  w.store(out, 1.0f, {w.global_id(0)});
  const Kernel kernel = w.emit_kernel();
  check_error([&] { (void)device().compile(kernel); }, {std::to_string(limit)});

  const Target roomy{.max_group_size = 4 * limit, .max_group_extents = {4 * limit, 4, 4}};
  check_error([&] { (void)device().compile(kernel, roomy); },
              {device().name(), "is " + std::to_string(limit)});
}

TEST_CASE("a target in another language is refused") {
  check_error([] { (void)device().compile(scale(), {.api = Target::Api::metal}); }, {"OpenCL C"});
}

TEST_CASE("a failed build gives the driver's log and leaves the device usable") {
  KernelWriter w{"broken"};
  w.raw_code("no_such_name = 1;");
  const Launcher launch = device().compile(w.emit_kernel());
  for (int attempt = 0; attempt < 2; ++attempt) {
    check_error([&] { launch(); },
                {"CL_BUILD_PROGRAM_FAILURE", "no_such_name", "|   no_such_name = 1;"},
                Error::Kind::device);
  }
  const Tensor x = counting(3);
  device().compile(scale())(x, x, 2.0f);
  CHECK(x.download<float>() == multiples(2, 3));
}

TEST_CASE("results outlive their device, launcher and inputs") {
  std::optional<Tensor> result;
  std::optional<Event> event;
  {
    const Device own = Device::best();
    result = own.allocate(f32, {9});
    event = own.compile(scale())(counting(9, own), *result, 2.0f);
  }
  CHECK(result->download<float>() == multiples(2, 9));
  result.reset();
  CHECK_NOTHROW(event->wait());
}

TEST_CASE("the last handles of a device may be assigned over") {
  Launcher launch = Device::best().compile(scale());
  Event event = [] {
    const Tensor x = counting(0, Device::best());
    return x.copy_from(x);
  }();
  launch = device().compile(scale());
  const Tensor x = counting(3);
  event = launch(x, x, 2.0f);
  event.wait();
  CHECK(x.download<float>() == multiples(2, 3));
}

}  // namespace
}  // namespace tw::test
