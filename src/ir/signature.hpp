#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/op.hpp"
#include "tilewright/tensor_format.hpp"

namespace tw::ir {

struct Argument {
  std::string name;
  Type type;                             ///< A memory or a scalar value.
  bool read = false;                     ///< The kernel may load from it.
  bool written = false;                  ///< The kernel may store to it.
  std::optional<TensorFormat> format{};  ///< If the declaration fixes it.
  AddressSpace space = AddressSpace::global;
  /// The elements of a tensor that the kernel owns, packed. Its shape is static and it has a
  /// format.
  std::shared_ptr<const std::vector<std::byte>> owned{};
  /// Two elements of this 4-bit type lie in each of the bytes that `type` describes.
  std::optional<DataType> nibbles{};

  [[nodiscard]] DataType declared_element() const { return nibbles.value_or(type.element); }
};

/// A scalar that the host works out at each launch from sizes, strides and scalar arguments.
/// Operands are positions in `ops`, and the last operation is the result.
struct HostExpression {
  std::vector<Op> ops;
};

struct Requirement {
  HostExpression condition;
  std::string message;  ///< The user's own, or empty.
  /// Without one, the error names the line of the launch.
  std::optional<SourceLocation> location;
};

/// What a kernel says of two tensors, in place of the default check for overlap.
enum class OverlapRule : std::uint8_t { apart, allowed };

/// An axis of the covered tensor on which stores are clipped.
struct WindowAxis {
  int axis;
  int first_argument;  ///< The window's start. Its end and its step follow.
  bool skips_tiles;    ///< Tiles outside the window store nothing inside it, and so do not run.
};

/// One item or group for each tile of a tensor. They are numbered along dimension 0 of the grid, in
/// row-major order of the tiles.
///
/// At item scope the last group may have work-items to spare. Their origins lie past the end of
/// axis 0.
struct Cover {
  int argument;
  Shape tile;  ///< Of the tensor's rank.
  Scope scope;
  std::vector<WindowAxis> window{};
  bool runs_spare_items = false;  ///< The user gave the group size, and the tiles meet.
};

/// How a kernel is called. Lowering does not change it.
struct Signature {
  std::string name;
  SourceLocation location;
  std::vector<Argument> arguments;
  std::vector<Requirement> requirements;
  /// With neither a cover nor group counts, one group runs. It has one work-item unless the user
  /// gave its size or it has group tiles.
  std::optional<Cover> cover;
  std::vector<HostExpression> group_counts;
  /// The conditions of the branches that are marked `Specialisation`.
  std::vector<HostExpression> specialisations{};
  /// By the positions of two tensors, the lesser first.
  std::map<std::pair<int, int>, OverlapRule> overlap_rules{};
};

/// Sets `read` and `written` from what `body` does. Throws if it writes constant memory.
void mark_accesses(Signature& signature, const Function& function, const Region& body);

/// Whether what one covered tile computes may depend on which others share its work-group.
[[nodiscard]] bool tiles_meet(const Cover& cover, const Function& function, const Region& body);

[[nodiscard]] inline bool dismisses_spare_items(const Signature& signature) {
  const std::optional<Cover>& cover = signature.cover;
  return cover && cover->scope == Scope::item && !cover->runs_spare_items;
}

/// Throws if the tensor has a 4-bit type, which cannot be put to this `use`.
void check_is_unpacked(const Argument& argument, std::string_view use, SourceLocation location);

/// The position of the one tensor argument with this name that launches still pass.
[[nodiscard]] int find_tensor(const Signature& signature, std::string_view name,
                              SourceLocation location);

/// Throws if the kernel has no cover, without which a window selects nothing.
[[nodiscard]] const Cover& cover_for_window(const Signature& signature, SourceLocation location);

}  // namespace tw::ir
