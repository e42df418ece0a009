#pragma once

#include <optional>

#include "analysis/statement.hpp"
#include "lower/rewriter.hpp"

/// How layouts pass through the views between a statement and one of its leaves.
namespace tw::passes {

/// The elements of a leaf that each work-item needs.
struct LeafPart {
  layout::Layout layout;
  Shape start{};  ///< Where the layout's first element lies. Empty if it arranges the whole leaf.
  friend bool operator==(const LeafPart&, const LeafPart&) = default;
};

/// What a statement with `layout` needs of `leaf`, if a layout can say that.
[[nodiscard]] std::optional<LeafPart> needed_part(const Function& function, const Leaf& leaf,
                                                  layout::Layout layout);

/// The layout in which a statement needs just the elements that the leaf holds in `held`.
[[nodiscard]] std::optional<layout::Layout> following_layout(const Function& function,
                                                             const Leaf& leaf, layout::Layout held);

/// Whether the statement uses some element of the leaf more than once.
[[nodiscard]] bool is_spread(const Function& function, const Leaf& leaf);

}  // namespace tw::passes
