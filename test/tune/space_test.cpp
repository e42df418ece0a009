#include "tune/space.hpp"

#include <limits>

#include "tune/fixture.hpp"

namespace tw::test {
namespace {

using detail::Settings;

detail::SearchSpace small_space() {
  return {.name = "small",
          .members = {detail::describe_member("count", std::uint8_t{2}),
                      detail::describe_member("scale", 0.5)},
          .constraints = {[](const Settings& each) { return each != Settings{3, 1.0}; }}};
}

TEST_CASE("a space is its defaults and each allowed combination, once") {
  detail::SearchSpace space = small_space();
  space.members[0].candidates = {3, 2, 3};
  CHECK(tune::enumerate(space, {}) == std::vector<Settings>{{2, 0.5}, {3, 0.5}});
  space.members[1].candidates = {1.0, 2.0};
  CHECK(tune::enumerate(space, {}) ==
        std::vector<Settings>{{2, 0.5}, {3, 2.0}, {2, 1.0}, {2, 2.0}});
}

TEST_CASE("a space that cannot be searched is refused") {
  detail::SearchSpace space = small_space();
  const auto enumerate = [&] { static_cast<void>(tune::enumerate(space, {})); };
  space.constraints.emplace_back([](const Settings&) { return false; });
  check_error(enumerate, {"defaults", "count=2 scale=0.5", "constraints"});
  space.members[0].candidates = {1, 2};
  space.members.resize(70, space.members[0]);
  check_error(enumerate, {"more than 1000000 combinations"});
  space.members[1].candidates = {std::numeric_limits<double>::infinity()};
  check_error(enumerate, {"\"scale\"", "not finite"});
  check_error([] { tunable_add().vary(&AddSettings::width, {}); }, {"no candidates"});
}

TEST_CASE("stored values must fit their members") {
  const auto match = [](const tune::NamedSettings& named) {
    return tune::match(small_space(), named);
  };
  const auto problem = [&](const tune::NamedSettings& named) {
    return std::get<std::string>(match(named));
  };
  CHECK(std::get<Settings>(match({{"scale", 4}})) == Settings{2, 4.0});
  CHECK(std::get<Settings>(match({{"count", 255}})) == Settings{255, 0.5});
  CHECK(problem({{"count", 256}}) == "\"count\" must be a whole number from 0 to 255, and is 256");
  CHECK(problem({{"count", -1}}).ends_with("and is -1"));
  CHECK(problem({{"count", 1.5}}).ends_with("and is 1.5"));
  CHECK(problem({{"count", std::string{"2"}}}).ends_with("and is \"2\""));
  CHECK(problem({{"scale", true}}) == "\"scale\" must be a number, and is true");
  CHECK(problem({{"Count", 2}}).starts_with("there is no member \"Count\""));
  CHECK(problem({{"count", 3}, {"scale", 1}}) == "count=3 scale=1 breaks a constraint");
}

}  // namespace
}  // namespace tw::test
