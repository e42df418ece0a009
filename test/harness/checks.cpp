#include <fmt/format.h>

#include <cmath>
#include <string>

#include "harness/harness.hpp"
#include "support/scalars.hpp"
#include "support/types.hpp"

namespace tw::test {
namespace {

/// One assertion at the test's own line, which fails unless `problem` is empty.
void report(const std::string& problem, SourceLocation location) {
  if (problem.empty()) {
    CHECK(problem.empty());  // So that doctest counts it.
  } else {
    ADD_FAIL_CHECK_AT(location.file_name(), location.line(), problem);
  }
}

bool is_close(Scalar actual, Scalar expected, Tolerance tolerance) {
  if (!is_float(actual.type())) return actual == expected;
  const double got = as_double(actual);
  const double wanted = as_double(expected);
  if (std::isnan(wanted)) return std::isnan(got);
  if (std::isinf(wanted)) return got == wanted;
  return std::abs(got - wanted) <= tolerance.absolute + tolerance.relative * std::abs(wanted);
}

std::string find_differences(const Array& actual, const std::vector<Scalar>& expected,
                             Tolerance tolerance) {
  constexpr int most_shown = 8;
  const std::vector<Scalar> values = actual.scalars();
  if (expected.size() != 1 && expected.size() != values.size()) {
    return fmt::format("there are {} elements, not {}", values.size(), expected.size());
  }
  std::string shown;
  int count = 0;
  for (std::size_t number = 0; number < values.size(); ++number) {
    const Scalar wanted = convert(expected[expected.size() == 1 ? 0 : number], actual.type());
    if (is_close(values[number], wanted, tolerance) || ++count > most_shown) continue;
    shown += fmt::format("\n  element {} is {}, not {}", number, to_string(values[number]),
                         to_string(wanted));
  }
  if (count == 0) return {};
  return fmt::format("{} of {} {} elements differ:{}", count, values.size(), name_of(actual.type()),
                     shown);
}

}  // namespace

void check_values(const Array& actual, const std::vector<Scalar>& expected, Tolerance tolerance,
                  SourceLocation location) {
  report(find_differences(actual, expected, tolerance), location);
}

unsigned check_error(const std::function<void()>& action,
                     const std::vector<std::string_view>& parts, Error::Kind kind,
                     SourceLocation location) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    std::string problem = error.kind() == kind ? "" : "the error is of another kind; ";
    for (const std::string_view part : parts) {
      if (message.find(part) == std::string::npos) problem += fmt::format("no \"{}\"; ", part);
    }
    report(problem.empty() ? "" : fmt::format("{}it says: {}", problem, message), location);
    return error.location().line();
  }
  report("there was no error", location);
  return 0;
}

}  // namespace tw::test
