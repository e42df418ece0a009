#pragma once

#include <optional>
#include <span>

#include "ir/function.hpp"

/// These decide how a window clips a kernel that has a cover and is not yet lowered.
namespace tw::transforms {

// NOLINTNEXTLINE(*-using-namespace): every transform speaks the IR's vocabulary
using namespace ir;
using ir::Scope;

/// The positions along one axis of the covered tensor that an access stands for:
/// `start + iota(tile_axis)`.
struct Run {
  Id start = no_id;    ///< None for the covered tile's origin.
  int tile_axis = -1;  ///< None if there is only one position.

  friend bool operator==(const Run&, const Run&) = default;
};

/// Whether it is a store or an atomic on a tensor argument, which a window clips.
[[nodiscard]] bool updates_argument(const Function& function, const Op& op);

/// An access to the covered tensor stands for its own positions, and one to another tensor for the
/// covered ones that it follows. Nothing if it follows none.
[[nodiscard]] std::optional<Run> find_run(const Function& function, const Op& access, int axis);

/// Whether tiles that lie outside a window on `axis` need not run.
[[nodiscard]] bool can_skip_tiles(const Function& function, int axis);

/// Throws if what a window on `axes` leaves out could change what it keeps.
void check_reads_survive_clipping(const Function& function, std::span<const int> axes,
                                  SourceLocation location);

}  // namespace tw::transforms
