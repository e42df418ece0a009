// Prepared launches, lists of them, and kernels of several stages. These run on OpenGL ES too.

#include <algorithm>
#include <optional>
#include <thread>

#include "runtime/fixtures.hpp"

namespace tw::test {
namespace {

/// out[i] = a[i] + b[i]
Kernel add_vectors() {
  KernelWriter w{"add_vectors"};
  const auto a = w.declare_tensor_argument("a", {f32, {dynamic}});
  const auto b = w.declare_tensor_argument("b", {f32, {dynamic}});
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic}});
  w.require(a.dim(0) == out.dim(0), "a has another length");
  const auto [i] = w.cover(out, {4});
  w.store(out, w.load(a, {i}, {4}) + w.load(b, {i}, {4}), {i});
  return w.emit_kernel();
}

/// out = in * factor + in * 2, through the two halves of one temporary.
Launcher scale_and_add(const Device& on = device()) {
  const Launcher multiply = on.compile(scale());
  const Launcher add = on.compile(add_vectors());
  return staged_launcher(on, "scale_and_add", 3, [=](const Stages& stages) {
    const Tensor& in = stages.tensor(0);
    const std::int64_t count = in.element_count();
    const Tensor both = stages.temporary(f32, {2 * count});
    const Tensor first = both.slice(0, 0, count);
    const Tensor second = both.slice(0, count, 2 * count);
    stages.add(multiply, {in, first, stages.arguments()[2]});
    stages.add(multiply, {in, second, 2.0f});
    stages.add(add, {first, second, stages.tensor(1)});
  });
}

Tensor zeros(int count) { return device().upload(Floats(count), {count}); }

TEST_CASE("a prepared launch keeps its arguments, whatever its launcher does later") {
  const Tensor in = counting(9);
  const Tensor out = zeros(9);
  const Launcher launch = device().compile(scale());
  const PreparedLaunch triple = launch.prepare(in, out, 3.0f);
  const PreparedLaunch part = launch.on({{2, 4}}).prepare(in, out, -1.0);
  CHECK(out.download<float>() == Floats(9));
  for (int count = 1; count < 40; ++count) launch(counting(count), zeros(count), 7.0f);
  triple();
  CHECK(out.download<float>() == multiples(3, 9));
  in.upload(multiples(2, 9));
  triple();
  part();
  CHECK(out.download<float>() == Floats{0, 6, -4, -6, 24, 30, 36, 42, 48});
}

TEST_CASE("a list outlives the device, the launchers and the tensors that it was made from") {
  std::optional<PreparedLaunch> list;
  std::optional<Tensor> out;
  {
    const Device own = Device::best();
    const Tensor between = own.allocate(f32, {9});
    out = own.allocate(f32, {9});
    list = LaunchList{own,
                      {own.compile(scale()).prepare(counting(9, own), between, 2.0f),
                       scale_and_add(own).prepare(between, *out, 3.0f)}};
  }
  (*list)().wait();
  CHECK(out->download<float>() == multiples(10, 9));
  out.reset();
  (*list)().wait();
}

TEST_CASE("prepare makes every check of a launch") {
  const Launcher launch = device().compile(scale());
  const Tensor x = counting(9);
  check_error([&] { (void)launch.prepare(x, x); }, {"\"factor\" is missing"});
  check_error([&] { (void)launch.prepare(x, zeros(8), 1.0f); }, {"one result for each value"});
  check_error([&] { (void)launch.prepare(x.slice(0, 0, 8), x.slice(0, 1, 9), 1.0f); }, {"overlap"});
  check_error([&] { (void)launch.prepare(x, x, 1.0f)().seconds(); }, {"has no time"});
  const PreparedLaunch foreign = launch.prepare(x, x, 1.0f);
  check_error([&] { (void)LaunchList(Device::best(), {foreign}); }, {"launch 0", "another Device"});
}

TEST_CASE("remembered checks tell launches apart by their overlap and their scalars") {
  KernelWriter w{"shift"};
  const auto in = w.declare_tensor_argument("in", {f32, {dynamic}});
  const auto out = w.declare_tensor_argument("out", {f32, {dynamic}});
  const auto by = w.declare_scalar_argument("by", u8);
  const auto plus = w.declare_scalar_argument("plus", u8);
  const auto [i] = w.cover(out, {1});
  w.store(out, w.load(in, {i + cast(by, index)}) + cast(plus, f32), {i});
  const Launcher shift = device().compile(w.emit_kernel());
  const Tensor x = counting(4);
  const Tensor y = zeros(4);
  for (int round = 0; round < 2; ++round) {
    shift(x, y, std::uint8_t{1}, 10);
    CHECK(y.download<float>() == Floats{11, 12, 13, 10});
    shift(x, y, std::uint8_t{2}, 20);
    shift(y, y, std::uint8_t{0}, 1);
    CHECK(y.download<float>() == Floats{23, 24, 21, 21});
    check_error([&] { shift(y, y, std::uint8_t{1}, 1); }, {"cannot work in place"});
    check_error([&] { shift(x, y, std::uint8_t{1}, 300); }, {"300 does not fit"});
  }
}

TEST_CASE("a list runs in order, holds other lists, and has one event") {
  const Tensor x = counting(9);
  const Tensor y = zeros(9);
  const Tensor empty = zeros(0);
  const Launcher multiply = device().compile(scale());
  const LaunchList step{device(),
                        {multiply.prepare(x, y, 2.0f), multiply.prepare(empty, empty, 1.0f),
                         device().compile(add_vectors()).prepare(x, y, x)}};
  const LaunchList nothing{device(), {}};
  const LaunchList twice{device(), {nothing, step, step, nothing}};
  CHECK(twice.timed()().seconds() > 0);
  CHECK(x.download<float>() == multiples(9, 9));
  twice.after({step()})().wait();
  CHECK(x.download<float>() == multiples(243, 9));
  CHECK(nothing.timed()().seconds() == 0);
}

TEST_CASE("a list keeps the parts of a texture that its launches do not write") {
  const Tensor out = device().upload(Floats(12, -1), {1, 3, 4}, Storage::texture_2d);
  const LaunchList list{device(),
                        {device().compile(fill_pixel(0, 3)).prepare(out, 1.0f),
                         device().compile(fill_pixel(1, 4)).prepare(out, 2.0f),
                         device().compile(fill_pixel(0, 1)).prepare(out, 3.0f)}};
  CHECK(list.timed()().seconds() > 0);
  out.upload(Floats(12, -2));
  list();
  CHECK(out.download<float>() == Floats{3, 1, 1, -2, 2, 2, 2, 2, -2, -2, -2, -2});
}

TEST_CASE("stages work in temporaries, which a host can supply") {
  const Launcher launch = scale_and_add();
  const Tensor out = zeros(100);
  const PreparedLaunch small = launch.prepare(counting(10), out.slice(0, 0, 10), 1.0f);
  CHECK(launch.timed()(counting(100), out, 3.0f).seconds() > 0);
  CHECK(out.download<float>() == multiples(5, 100));
  small();
  CHECK(out.slice(0, 0, 10).download<float>() == multiples(3, 10));
  launch(zeros(0), zeros(0), 1.0f).wait();

  // The tensors lie before and after the scratch memory, in one buffer.
  const Tensor arena = device().upload(Floats(3072, -1), {3072});
  const Tensor before = arena.slice(0, 3, 103);
  const Tensor after = arena.slice(0, 2051, 2151);
  const std::int64_t bytes = launch.scratch_bytes({before, after, 4.0f});
  REQUIRE(bytes >= 800);
  REQUIRE(bytes <= 4096);
  const Tensor scratch = arena.slice(0, 1024, 1024 + bytes / 4);
  before.upload(multiples(1, 100));
  const Launcher frugal = launch.with_scratch(scratch);
  frugal.prepare(before, after, 4.0f)();
  CHECK(after.download<float>() == multiples(6, 100));
  CHECK(scratch.slice(0, 0, 100).download<float>() == multiples(4, 100));
  CHECK(arena.slice(0, 1024 + bytes / 4, 2051).download<float>() == Floats(1027 - bytes / 4, -1));
  check_error([&] { frugal(before, scratch.slice(0, 0, 100), 1.0f); }, {"overlaps the scratch"});
  check_error([&] { frugal(counting(2000), zeros(2000), 1.0f); }, {"bytes of scratch memory"});
}

TEST_CASE("a staged kernel can be a stage, beside one that writes part of a texture") {
  const Launcher inner = scale_and_add();
  const Launcher raise = device().compile(raise_second_channel());
  const Launcher outer = staged_launcher(device(), "outer", 2, [&](const Stages& stages) {
    const Tensor between = stages.temporary(f32, {12});
    stages.add(inner, {stages.tensor(0), between, -1.0f});
    stages.add(raise, {between.view({2, 2, 3}, {}), stages.tensor(1)});
  });
  const Tensor in = counting(12);
  const Tensor out = device().allocate(f32, {2, 2, 3}, Storage::texture_2d);
  const Tensor scratch = device().allocate(u8, {outer.scratch_bytes({in, out})});
  for (const Launcher& launch : {outer, outer.with_scratch(scratch)}) {
    out.upload(Floats(12, -1));
    launch(in, out);
    CHECK(out.download<float>() == with_second_channel_raised(12));
  }
  const std::string report = outer.report({in, out});
  CHECK(report.find("\"out\" is copied") != std::string::npos);
}

TEST_CASE("no stage runs if one is wrong, and a temporary stays in its launch") {
  const Launcher multiply = device().compile(scale());
  const Tensor x = counting(9);
  std::optional<Tensor> escaped;
  const Launcher launch = staged_launcher(device(), "two_steps", 2, [&](const Stages& stages) {
    escaped = stages.temporary(f32, {9});
    stages.add(multiply, {stages.tensor(0), stages.tensor(0), 2.0f});
    stages.add(multiply, {stages.tensor(0), stages.tensor(1), 2.0f});
  });
  check_error([&] { launch(x, zeros(8)); }, {"one result for each value"});
  check_error([&] { launch(x); }, {"\"two_steps\" takes 2 arguments, not 1"});
  check_error([&] { launch(x, 1.0f); }, {"argument 1", "must be a tensor"});
  check_error([&] { launch.on({{0, 1}})(x, x); }, {"takes no window"});
  check_error([&] { multiply(x, *escaped, 1.0f); }, {"a temporary"});
  check_error([&] { (void)escaped->download<float>(); }, {"a temporary"});
  check_error([&] { escaped->copy_from(x); }, {"a temporary"});
  CHECK(x.download<float>() == multiples(1, 9));
}

TEST_CASE("threads replay lists that share a launch, kernels and temporaries") {
  constexpr int threads = 4;
  constexpr int rounds = 25;
  const Launcher staged = scale_and_add();
  const Launcher add = device().compile(add_vectors());
  const Tensor in = counting(50);
  const Tensor common = zeros(50);
  const PreparedLaunch count = add.prepare(in, common, common);
  std::vector<Tensor> totals;
  while (totals.size() < threads) totals.push_back(zeros(50));
  const auto replay = [&](int thread) {
    const Tensor term = zeros(50);
    const auto factor = static_cast<float>(thread);
    const LaunchList list{device(),
                          {staged.prepare(in, term, factor),
                           add.prepare(term, totals[thread], totals[thread]), count}};
    for (int round = 0; round < rounds; ++round) {
      list();
      staged(in, term, -factor);
    }
  };
  std::vector<std::thread> workers;
  while (workers.size() < threads) workers.emplace_back(replay, workers.size());
  for (std::thread& worker : workers) worker.join();
  for (int thread = 0; thread < threads; ++thread)
    CHECK(totals[thread].download<float>() == multiples(rounds * (thread + 2.0f), 50));
  CHECK(common.download<float>() == multiples(threads * rounds, 50));
}

}  // namespace
}  // namespace tw::test
