#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "ir/function.hpp"
#include "ir/signature.hpp"

/// What the host does before a kernel runs, on a device or in the interpreter.
namespace tw::ir {

/// A tensor as a launch sees it. Strides and the offset count elements and are not negative.
struct TensorArgument {
  DataType element;
  Shape shape;
  Shape strides;
  std::int64_t offset;
  const void* buffer;  ///< Tells which arguments share memory.
};

using LaunchArgument = std::variant<TensorArgument, Scalar>;

/// Checks count, kinds, types, ranks and static sizes, then the requirements, and gives each scalar
/// its declared type. An error names the argument.
void check_arguments(const Signature& signature, std::span<LaunchArgument> arguments,
                     SourceLocation location);

/// How many groups of `group_size` run in each dimension. It may be none.
[[nodiscard]] std::array<std::int64_t, 3> count_groups(const Signature& signature,
                                                       std::span<const LaunchArgument> arguments,
                                                       std::array<int, 3> group_size,
                                                       SourceLocation location);

/// The strongest facts that hold. The index is wide if a size, an index argument or an explicit
/// group count passes `size_limit`, or if a stride, an offset into a buffer or the number of
/// covered tiles passes `limits::narrow_offset`.
[[nodiscard]] LaunchFacts find_facts(const Signature& signature,
                                     std::span<const LaunchArgument> arguments,
                                     std::int64_t size_limit, SourceLocation location);

}  // namespace tw::ir
