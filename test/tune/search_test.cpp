#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <thread>

#include "tune/fixture.hpp"

namespace tw::test {
namespace {

using namespace std::chrono_literals;

/// Five configurations with one kernel, and a record of those that are tried.
struct Searching : TuningFolder {
  Searching() {
    add.vary(&AddSettings::scale, {0.1F, 1, 3})
        .vary(&AddSettings::unrolls, {false, true})
        .require([](const AddSettings& each) { return each.scale < 3 || !each.unrolls; });
  }

  /// As a new process would.
  TuningResult<AddSettings> tune(TuningOptions options = {}) {
    tried.clear();
    options.progress = [&](const TuningProgress& progress) {
      tried.push_back(progress.latest.description);
      last = progress;
    };
    return Tuner{device(), path}.tune(add, {x}, options);
  }
  [[nodiscard]] std::optional<AddSettings> find() const {
    return Tuner{device(), path}.find(add, {x});
  }
  void use_version_1() const {
    write(replaced(version_1, "Some Platform: Some Device",
                   fmt::format("{}: {}", device().platform(), device().name())));
  }

  Tunable<AddSettings> add = tunable_add();
  Tensor x = device().upload(std::vector<float>(100, 0), {100});
  std::vector<std::string> tried;
  TuningProgress last{};
};

struct Interruption {};

TEST_SUITE_BEGIN("device");

TEST_CASE_FIXTURE(Searching, "a search resumes until each configuration has been tried once") {
  CHECK(!find());
  std::set<std::string> all;
  for (std::size_t done = 1; done <= 5; ++done) {
    const auto result = tune({.budget = 0s});
    REQUIRE(tried.size() == 1);
    all.insert(tried[0]);
    CHECK(result.remaining == 5 - done);
    CHECK(result.trials.size() == done);
    CHECK(last.done == done);
    CHECK(last.total == 5);
  }
  CHECK(all.size() == 5);

  const std::string complete = text();
  const auto result = tune();
  CHECK(tried.empty());
  CHECK(text() == complete);
  const auto [fastest, trial] =
      std::ranges::min(result.trials, {}, [](const auto& each) { return each.second.seconds; });
  CHECK(trial.seconds > 0);
  CHECK(last.fastest->description == trial.description);
  for (const AddSettings& chosen : {result.best, find().value()}) {
    CHECK(chosen.scale == fastest.scale);
    CHECK(chosen.unrolls == fastest.unrolls);
  }
}

TEST_CASE_FIXTURE(Searching, "trials count only while what they measured stays the same") {
  tune();
  const std::string winner = last.fastest->description;
  std::size_t expected = 5;
  TuningOptions options;
  SUBCASE("other tensors of the class") {
    x = x.slice(0, 0, 72);
    expected = 0;
  }
  SUBCASE("a new candidate") {
    add.vary(&AddSettings::scale, {0.1F, 1, 3, 4});
    expected = 1;
  }
  SUBCASE("another class") { x = x.slice(0, 0, 64); }
  SUBCASE("another name") { add = add.named("other"); }
  SUBCASE("another driver") { write(replaced(text(), R"("driver": ")", R"("driver": "old )")); }
  SUBCASE("another tolerance") { options.tolerance = {.relative = 0.5}; }
  SUBCASE("a restart") { options.restart = true; }
  SUBCASE("another kernel") {
    write(replaced(text(), R"("fingerprint": ")", R"("fingerprint": "0)"));
    expected = 1;
  }
  CHECK(tune(options).remaining == 0);
  CHECK(tried.size() == expected);
  if (expected == 5 && x.shape()[0] == 100 && add.name() == "add") CHECK(tried[0] == winner);
}

TEST_CASE_FIXTURE(Searching, "an unfinished search does not mix times for different tensors") {
  tune({.budget = 0s});
  x = x.slice(0, 0, 72);
  CHECK(tune({.budget = 0s}).trials.size() == 1);
}

TEST_CASE_FIXTURE(Searching, "a candidate that ends the search is put last, and then given up") {
  std::string fatal_mark = "\"unfinished\"";  // What the file says while it is on trial.
  const auto write_or_end = [&](const AddSettings& settings) {
    if (settings.label == "fatal" && holds(fatal_mark)) throw Interruption{};
    return add_one(settings);
  };
  add = Tunable<AddSettings>{"add", {}, write_or_end};
  add.vary(&AddSettings::label, {"fatal", "b", "c"});
  CHECK_THROWS_AS(tune(), Interruption);
  CHECK(tried.size() == 1);
  CHECK(find()->label == "plain");

  fatal_mark = "two searches";
  CHECK_THROWS_AS(tune(), Interruption);
  CHECK(tried.size() == 2);

  fatal_mark = "never";
  const auto result = tune();
  CHECK(tried.empty());
  CHECK(result.trials.at(1).second.reason == "two searches ended while trying it");
}

TEST_CASE_FIXTURE(Searching, "a configuration that was set by hand stays until a restart") {
  tune();
  write(replaced(text(), "\"width\": 4", "\"width\": 12"));
  const std::string edited = text();
  add.vary(&AddSettings::label, {"new"});
  CHECK(tune().best.width == 12);
  CHECK(find()->width == 12);
  CHECK(text() == edited);
  CHECK(tune({.restart = true}).best.width == 4);
  CHECK(find()->width == 4);

  write(replaced(text(), "\"width\": 4", "\"width\": 3000000000"));
  const std::string name = path.string();
  const std::vector<std::string_view> parts{name, ".add[\"f32[128]\"].configuration",
                                            "\"width\" must be a whole number"};
  check_error([&] { static_cast<void>(find()); }, parts);
  check_error([&] { tune(); }, parts);
}

TEST_CASE_FIXTURE(Searching, "a search that rejects everything leaves the earlier result") {
  tune();
  const std::string before = text();
  check_error([&] { tune({.reference = [](const std::vector<Argument>&) {}}); },
              {"all 5", "x[0] is 1, where the reference leaves it as it was"});
  CHECK(text() == before);
  check_error([&] { Tuner{device(), path}.tune(add, {x, 1}, {.restart = true}); },
              {"takes 1 arguments", "given 2"});
  check_error([&] { tune({.budget = -1s}); }, {"budget"});
  CHECK(text() == before);
}

TEST_CASE_FIXTURE(Searching, "a search that gives up leaves what others have saved meanwhile") {
  std::function<void()> meanwhile;
  std::size_t after_trial = 1;
  int width = 4;
  const auto does_nothing = [](const std::vector<Argument>& /*arguments*/) {};
  SUBCASE("another search") {
    meanwhile = [&] { tune(); };
    SUBCASE("early") {}
    SUBCASE("at the end") { after_trial = 5; }
    SUBCASE("in place of an earlier result") { tune({.tolerance = {{.relative = 0.5}}}); }
  }
  SUBCASE("an edit") {
    tune();
    meanwhile = [&] {
      write(replaced(text(), R"("search")", R"("configuration": {"width": 12}, "search")"));
    };
    width = 12;
  }
  const auto progress = [&](const TuningProgress& so_far) {
    if (so_far.done == after_trial) meanwhile();
  };
  check_error(
      [&] {
        Tuner{device(), path}.tune(add, {x}, {.progress = progress, .reference = does_nothing});
      },
      {"all 5"});
  REQUIRE(find());
  CHECK(find()->width == width);
  CHECK(!holds("\"wrong\""));
  tune();
  CHECK(tried.empty());
}

TEST_CASE_FIXTURE(Searching, "a search that gives up keeps the trials of one with no result yet") {
  Tunable<AddSettings> flawed = tunable_add({.flaw = Flaw::slightly_off});
  flawed.vary(&AddSettings::flaw, {Flaw::none});
  TuningOptions options{.progress = [](const TuningProgress&) { throw Interruption{}; },
                        .reference = device().compile(add_one({})),
                        .tolerance = {{.absolute = 1e-6}}};
  const Tuner tuner{device(), path};
  const auto start = [&] { CHECK_THROWS_AS(tuner.tune(flawed, {x}, options), Interruption); };
  TuningOptions hopeless{.reference = [](const std::vector<Argument>&) {}};
  SUBCASE("from before") { start(); }
  SUBCASE("from meanwhile") {
    hopeless.progress = [&](const TuningProgress& so_far) {
      if (so_far.done == 2) start();
    };
  }
  check_error([&] { tuner.tune(add, {x}, hopeless); }, {"all 5"});

  int trials = 0;
  options.progress = [&](const TuningProgress&) { ++trials; };
  CHECK(tuner.tune(flawed, {x}, options).trials.size() == 2);
  CHECK(trials == 1);
}

TEST_CASE_FIXTURE(Searching, "trials that reject everything do not stop the next search") {
  const auto stop_at_the_end = [](const TuningProgress& so_far) {
    if (so_far.done == so_far.total) throw Interruption{};
  };
  const Tuner tuner{device(), path};
  CHECK_THROWS_AS(
      tuner.tune(add, {x}, {.progress = stop_at_the_end, .reference = [](const auto&) {}}),
      Interruption);
  CHECK(tune({.reference = device().compile(add_one({}))}).remaining == 0);
  CHECK(tried.size() == 5);
}

TEST_CASE_FIXTURE(Searching, "a trial is made again if only its kernel's group size has changed") {
  int group_size = 8;
  add = Tunable<AddSettings>{"add", {}, [&](const AddSettings& settings) {
                               KernelWriter w{"fill"};
                               const auto out = w.declare_tensor_argument("out", {f32, {dynamic}});
                               w.set_group_size({settings.unrolls ? group_size : 8});
                               w.store(out, 1, w.cover(out, Shape{1}));
                               return w.emit_kernel();
                             }};
  add.vary(&AddSettings::unrolls, {true});
  tune();
  group_size = 16;
  tune();
  CHECK(tried.size() == 1);
}

TEST_CASE_FIXTURE(Searching, "two searches of one kernel at once make one result") {
  std::thread other{[&] { Tuner{device(), path}.tune(add, {x}); }};
  tune();
  other.join();
  const auto result = tune();
  CHECK(tried.empty());
  REQUIRE(result.trials.size() == 5);
  for (const auto& each : result.trials) CHECK(each.second.outcome == Trial::Outcome::timed);
}

TEST_CASE_FIXTURE(Searching, "the keys and values of a version 1 file keep their meaning") {
  use_version_1();
  const AddSettings found = find().value();
  CHECK(found.width == 2);
  CHECK(found.label == "größer");
  CHECK(found.scale == 0.25F);
  CHECK(found.unrolls);

  const Tuner tuner{device(), path};
  const auto width_for = [&](const std::vector<Argument>& arguments) {
    return tuner.find(add, arguments).value_or(add.defaults()).width;
  };
  const auto make = [](DataType type, const Shape& shape, TensorFormat format = {}) {
    return device().allocate(type, shape, format);
  };
  CHECK(width_for({make(f32, {68}), 2.0F}) == 2);
  CHECK(width_for({make(f32, {65})}) == 8);
  CHECK(width_for({x.slice(0, 1, 69)}) == 8);
  CHECK(width_for({make(f32, {129})}) == 4);
  CHECK(width_for({make(boolean, {}), make(i8, {0}), make(u8, {1}), make(i16, {2}), make(u16, {3}),
                   make(i32, {4}), make(u32, {5}), make(i64, {1, 2}), make(u64, {9, 17}),
                   make(f16, {1}), make(bf16, {1}), make(f64, {1})}) == 3);

  std::vector<Argument> buffers{x.view({3, 5}, {1, 3})};
  for (const DataLayout layout : {DataLayout::bhwc, DataLayout::dhwc4, DataLayout::hdwc4}) {
    buffers.emplace_back(make(f32, {4}, {Storage::buffer, layout}));
  }
  buffers.emplace_back(make(f32, {3}, {Storage::buffer, DataLayout::bhwc}));
  CHECK(width_for(buffers) == 5);
  std::vector<Argument> images;
  for (const Storage storage : {Storage::image_buffer, Storage::texture_2d, Storage::texture_3d,
                                Storage::texture_array, Storage::single_texture_2d}) {
    images.emplace_back(make(f32, {4}, storage));
  }
  CHECK(width_for(images) == 6);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tw::test
