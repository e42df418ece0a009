#include "harness/harness.hpp"

#include <limits>

namespace tw::test {
namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

TEST_CASE("a view reads its array's memory") {
  const Array all{i16, {2, 3}, {0, -1, 2, -3, 4, -5}};
  CHECK(all.view({2, 2}, {1, 3}, 1).doubles() == std::vector<double>{-1, 4, 2, -5});
}

TEST_CASE("equal and close values pass") {
  check_values({f32, {3}, {not_a_number, infinity, -0.0f}}, {not_a_number, infinity, 0});
  check_values({f32, {1}, {100.5f}}, {100}, {.relative = 0.01});
}

TEST_CASE("each wrong value or error fails" * doctest::expected_failures(9)) {
  check_values({i32, {2}, {1, 2}}, {1, 3}, {.absolute = 5});
  check_values({i32, {2}, {1, 2}}, {1, 2, 3});
  check_values({f32, {1}}, {0});
  check_values({f32, {1}, {102}}, {100}, {.relative = 0.01});
  check_values({f32, {1}, {not_a_number}}, {1}, {.absolute = 1e9});
  check_values({f32, {1}, {1}}, {infinity}, {.relative = 1});
  check_error([] {}, {});
  check_error([] { throw Error{Error::Kind::user, "this"}; }, {"that"});
  check_error([] { throw Error{Error::Kind::internal, "this"}; }, {"this"});
}

}  // namespace
}  // namespace tw::test
