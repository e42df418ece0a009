#pragma once

#include <string>

#include "harness/harness.hpp"
#include "tilewright/kernel_writer.hpp"

namespace tw::test {

/// A writer with one handle of each kind.
struct Fixture {
  KernelWriter w{"test"};
  TensorOperand matrix = w.declare_tensor_argument("matrix", {f32, {dynamic, dynamic}});
  TensorOperand bytes = w.declare_tensor_argument("bytes", {u8, {dynamic}});
  Value n = w.declare_scalar_argument("n", i32);
  Value x = w.load(matrix, {0, 0}, {2, 3});
  Value shared = w.load(matrix, {0, 0}, {2, 3}, Sampler{}.scope(Scope::group));
  Tile t = w.declare_tile("t", {f32, {2, 3}}, 0);
};

inline void nothing() {}
inline void nothing_with(const Value& /*counter*/) {}

/// Checks that `misuse` gives a user error that holds `message` and names the line of this call.
inline void refuses(const std::function<void()>& misuse, std::string_view message,
                    SourceLocation location = SourceLocation::current()) {
  const std::string place = location.file_name() + (":" + std::to_string(location.line()) + ": ");
  check_error(misuse, {place, message}, Error::Kind::user, location);
}

}  // namespace tw::test

/// Keep each use on one line, since that is the line that the error must name.
#define REFUSES(statement, message) ::tw::test::refuses([&] { (void)(statement); }, message)
