#include <algorithm>
#include <numeric>

#include "tune/fixture.hpp"
#include "tune/scratch.hpp"

namespace tw::test {
namespace {

using Outcome = Trial::Outcome;

Trial trial_of(const TuningResult<AddSettings>& result, Flaw flaw) {
  const auto found = std::ranges::find(result.trials, flaw,  //
                                       [](const auto& each) { return each.first.flaw; });
  REQUIRE(found != result.trials.end());
  return found->second;
}

Tensor filled(float value) { return device().upload(std::vector<float>(100, value), {100}); }

/// The reference for `add_one`, on the host.
void add_one_on_host(const std::vector<Argument>& arguments) {
  std::vector<float> values = std::get<Tensor>(arguments.front().value()).download<float>();
  for (float& value : values) value += 1;
  std::get<Tensor>(arguments.back().value()).upload(values);
}

TEST_SUITE_BEGIN("device");

TEST_CASE("tuning leaves the user's data alone, and rejects a candidate that writes only half") {
  std::vector<Flaw> order{Flaw::none, Flaw::writes_half, Flaw::empty_tile};
  do {
    const Tensor x = filled(0);
    const auto result = Tuner{device()}.tune(tunable_add().vary(&AddSettings::flaw, order), {x});
    CHECK(x.download<float>() == std::vector<float>(100, 0));
    CHECK(trial_of(result, Flaw::writes_half).outcome == Outcome::wrong);
    CHECK(trial_of(result, Flaw::writes_half).reason == "x[2] is 0, where the reference gives 1");
    CHECK(trial_of(result, Flaw::empty_tile).outcome == Outcome::failed);
    device().compile(add_one(result.best))(x);
    CHECK(x.download<float>() == std::vector<float>(100, 1));
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE_FIXTURE(TuningFolder, "defaults that write only half never win over a whole kernel") {
  auto add = tunable_add({.flaw = Flaw::writes_half}).vary(&AddSettings::flaw, {Flaw::none});
  const Tuner tuner{device(), path};
  const Tensor x = filled(0);
  check_error([&] { tuner.tune(add, {x}); }, {"x[2] is 1", "defaults write too little"});
  CHECK(!Tuner{device(), path}.find(add, {x}));

  const auto result = tuner.tune(add, {x}, {.reference = add_one_on_host});
  CHECK(result.best.flaw == Flaw::none);
  CHECK(trial_of(result, Flaw::writes_half).outcome == Outcome::wrong);
  CHECK(x.download<float>() == std::vector<float>(100, 0));
}

TEST_CASE("an output that already holds the right values hides no missing store") {
  const auto rejection = [](DataType type, const Tensor& x, const Tensor& y) {
    auto add = tunable_add({}, 2, type).vary(&AddSettings::flaw, {Flaw::writes_half});
    return trial_of(Tuner{device()}.tune(add, {x, y}), Flaw::writes_half).reason;
  };
  const std::string expected = "y[2] is not written, where the reference gives 1";
  CHECK(rejection(f32, filled(0), filled(1)) == expected);
  CHECK(rejection(i32, device().upload(std::vector<int>(100, 0), {100}),
                  device().upload(std::vector<int>(100, 1), {100})) == expected);
}

TEST_CASE("an input that is also the output keeps its values") {
  const Tensor x = filled(5);
  auto add = tunable_add({}, 2).vary(&AddSettings::flaw, {Flaw::writes_half});
  const auto result = Tuner{device()}.tune(add, {x, x});
  CHECK(trial_of(result, Flaw::writes_half).reason == "x[2] is 5, where the reference gives 6");
}

TEST_CASE("the tolerance decides on a small error, and a failed build is survived") {
  auto add = tunable_add().vary(&AddSettings::flaw, {Flaw::bad_source, Flaw::slightly_off});
  std::vector<float> values(100, 1);
  values[0] = -1;  // Its result is 0, however it is scaled.
  const Tensor x = device().upload(values, {100});
  const Tuner tuner{device()};
  const auto strict = tuner.tune(add, {x}, {.reference = device().compile(add_one({}))});
  CHECK(trial_of(strict, Flaw::slightly_off).reason.starts_with("x[1] is 2.002"));
  CHECK(trial_of(strict, Flaw::bad_source).outcome == Outcome::failed);
  CHECK(trial_of(strict, Flaw::bad_source).reason.find("CL_BUILD_PROGRAM_FAILURE") !=
        std::string::npos);

  add.vary(&AddSettings::flaw, {Flaw::slightly_off});
  for (const auto tolerance : {TuningOptions::Tolerance{.relative = 0.002}, {.absolute = 0.003}}) {
    const auto loose = tuner.tune(add, {x}, {.tolerance = tolerance});
    CHECK(trial_of(loose, Flaw::slightly_off).outcome == Outcome::timed);
  }
  check_error([&] { tuner.tune(add, {x}, {.tolerance = {{.relative = -1}}}); }, {"tolerance"});
}

TEST_CASE("scratch tensors keep strides, offsets, formats and aliasing, in new memory") {
  const Tensor memory = filled(0);
  const Tensor image = device().allocate(f32, {2, 3, 4}, Storage::texture_2d);
  const std::vector<Argument> arguments{
      memory.view({4, 3}, {1, 8}, 5),  2.5F,  image,
      memory.view({2, 6}, {0, 1}, 90), image, filled(0).slice(0, 7, 7)};
  const std::vector<Argument> scratch = tune::make_scratch(device(), arguments, {});
  REQUIRE(scratch.size() == arguments.size());
  CHECK(std::get<Scalar>(scratch[1].value()) == Scalar{2.5F});
  const auto tensor = [](const Argument& argument) { return std::get<Tensor>(argument.value()); };
  for (const int position : {0, 2, 3, 4, 5}) {
    const Tensor copy = tensor(scratch[position]);
    const Tensor original = tensor(arguments[position]);
    CHECK(copy.shape() == original.shape());
    CHECK(copy.strides() == original.strides());
    CHECK(copy.offset() == original.offset());
    CHECK(copy.format() == original.format());
    for (const int other : {0, 2, 3, 4, 5}) {
      CHECK(!copy.shares_memory_with(tensor(arguments[other])));
      CHECK(copy.shares_memory_with(tensor(scratch[other])) ==
            original.shares_memory_with(tensor(arguments[other])));
    }
  }
}

TEST_CASE("a view and an image are tuned with their own values") {
  std::vector<float> values(200);
  std::iota(values.begin(), values.end(), 0.0F);
  const Tensor memory = device().upload(values, {200});
  const Tensor image = device().allocate(f32, {50}, Storage::texture_2d);
  auto add = tunable_add({}, 2).vary(&AddSettings::flaw, {Flaw::slightly_off});
  const auto result = Tuner{device()}.tune(add, {memory.view({50}, {3}, 9), image});
  CHECK(trial_of(result, Flaw::slightly_off).reason ==
        "y[0] is 10.01, where the reference gives 10");
  CHECK(memory.download<float>() == values);
}

TEST_SUITE_END();

}  // namespace
}  // namespace tw::test
