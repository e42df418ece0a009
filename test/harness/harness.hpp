#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <string_view>
#include <vector>

#include "harness/array.hpp"    // IWYU pragma: export
#include "harness/backend.hpp"  // IWYU pragma: export

/// Runs a kernel on every back end and checks its results:
///
///   const Array x{f32, {3}, {1, 2, 3}};
///   const Array y{f32, {3}};
///   run(scale(), {x, y, 2.0f}, [&] { check_values(y, {2, 4, 6}); });
namespace tw::test {

/// For each of `backends()`: gives the arrays the contents that they have now, runs the kernel and
/// calls `check`. Where the target lacks a type of the kernel's, checks that the error names it.
void run(const Kernel& kernel, const Arguments& arguments, const std::function<void()>& check,
         SourceLocation location = SourceLocation::current());

/// The same for other back ends.
void run_on(const std::vector<Backend>& chosen, const Kernel& kernel, const Arguments& arguments,
            const std::function<void()>& check,
            SourceLocation location = SourceLocation::current());

/// The same without the interpreter, for raw code.
void run_on_devices(const Kernel& kernel, const Arguments& arguments,
                    const std::function<void()>& check,
                    SourceLocation location = SourceLocation::current());

/// A float may differ from the expected one by `absolute + relative * |expected|`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// Compares in row-major order with `expected`, converted to the array's type; a single value
/// stands for all. NaN matches NaN, and 0.0 matches -0.0: for bits, compare `scalars()`.
void check_values(const Array& actual, const std::vector<Scalar>& expected,
                  Tolerance tolerance = {}, SourceLocation location = SourceLocation::current());
template <Element T>
void check_values(const Array& actual, const std::vector<T>& expected, Tolerance tolerance = {},
                  SourceLocation location = SourceLocation::current()) {
  check_values(actual, std::vector<Scalar>(expected.begin(), expected.end()), tolerance, location);
}

/// Checks that `action` throws an error of `kind` whose message holds each of `parts`.
/// Gives the error's line, or 0 if there was no error.
unsigned check_error(const std::function<void()>& action,
                     const std::vector<std::string_view>& parts,
                     Error::Kind kind = Error::Kind::user,
                     SourceLocation location = SourceLocation::current());

}  // namespace tw::test
