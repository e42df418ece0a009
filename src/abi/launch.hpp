#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "ir/function.hpp"
#include "ir/signature.hpp"

/// What the host does before a kernel runs, on a device or in the interpreter.
namespace tw::abi {

using ir::Access;
using ir::Border;
using ir::Category;
using ir::Constant;
using ir::Cover;
using ir::Function;
using ir::HostExpression;
using ir::Id;
using ir::no_id;
using ir::Op;
using ir::Opcode;
using ir::OverlapRule;
using ir::Region;
using ir::Requirement;
using ir::Scope;
using ir::Signature;
using ir::Slice;
using ir::Specialisation;
using ir::Type;
using ir::WindowAxis;
namespace operand = ir::operand;

/// A tensor as a launch sees it. Strides and the offset count elements.
/// For a 4-bit type, they and the shape count bytes.
struct TensorArgument {
  DataType element;
  Shape shape;
  Shape strides;
  std::int64_t offset;
  const void* buffer;     ///< Tells which arguments share memory.
  TensorFormat format{};  ///< Unless it is strided, the strides are the dense ones.
  /// The byte at which its memory starts, from a point that all which share that memory agree on.
  std::int64_t origin = 0;
};

/// Checks a geometry that a user gave for the argument `name`, and fills in its strides.
[[nodiscard]] TensorArgument describe_tensor(const std::string& name, DataType element,
                                             const TensorGeometry& geometry, TensorFormat format,
                                             const void* buffer, SourceLocation location);

using LaunchArgument = std::variant<TensorArgument, Scalar>;

/// Throws unless a launch passes `given` arguments: all but the owned ones.
void check_count(const Signature& signature, std::size_t given, SourceLocation location);

/// What a user passed, with `make(position)` in the place of each owned tensor. Everything below
/// takes such a complete list.
template <class Given, class Make>
[[nodiscard]] std::vector<Given> insert_owned(const Signature& signature, std::vector<Given> given,
                                              SourceLocation location, const Make& make) {
  check_count(signature, given.size(), location);
  for (int position = 0; position < std::ssize(signature.arguments); ++position) {
    if (signature.arguments[position].owned) given.insert(given.begin() + position, make(position));
  }
  return given;
}

/// Throws if the argument at `position` would be a texture that is both read and written.
void check_one_way(const Signature& signature, int position, TensorFormat format,
                   SourceLocation location);

/// For an operation that asks a tensor with texels where its elements are.
[[noreturn]] void refuse_strides(const Op& op, const std::string& tensor, TensorFormat format);

/// Checks one tensor against the declaration at `position`.
void check_tensor(const Signature& signature, int position, const TensorArgument& tensor,
                  SourceLocation location);

/// Checks kinds, types, ranks, static sizes and formats, that no image is both read and written,
/// then the window and the requirements, and gives each scalar its declared type.
/// An error names the argument.
void check_arguments(const Signature& signature, std::span<LaunchArgument> arguments,
                     SourceLocation location);

/// The covered tiles that run along one axis.
struct TileRange {
  std::int64_t first;
  std::int64_t count;
};
[[nodiscard]] TileRange tiles_along(const Cover& cover, int axis,
                                    std::span<const LaunchArgument> arguments);

/// How many groups of `items` run in each dimension. It may be none.
[[nodiscard]] std::array<std::int64_t, 3> count_groups(const Signature& signature,
                                                       std::span<const LaunchArgument> arguments,
                                                       std::int64_t items, SourceLocation location);
/// The same for a function whose group size is settled.
[[nodiscard]] std::array<std::int64_t, 3> count_groups(const Function& function,
                                                       std::span<const LaunchArgument> arguments,
                                                       SourceLocation location);

/// The strongest that hold for one tensor.
[[nodiscard]] TensorFacts facts_of(const TensorArgument& tensor);

/// The strongest facts that hold. The index is wide if a size, an index argument or an explicit
/// group count passes `size_limit`, or if a stride, an offset into a buffer or the number of
/// covered tiles passes `limits::narrow_offset`.
[[nodiscard]] LaunchFacts find_facts(const Signature& signature,
                                     std::span<const LaunchArgument> arguments,
                                     std::int64_t size_limit, SourceLocation location);

/// The facts of separate dense tensors whose dynamic extents are round numbers.
[[nodiscard]] LaunchFacts likely_facts(const Signature& signature, std::int64_t size_limit);

/// `facts`, with an entry for every argument, the declared formats, and nothing that a format makes
/// meaningless.
[[nodiscard]] LaunchFacts settle_facts(const Signature& signature, LaunchFacts facts);

/// Throws unless checked arguments have what a lowered function assumes.
void check_assumptions(const Function& lowered, std::span<const LaunchArgument> arguments,
                       SourceLocation location);

}  // namespace tw::abi
