#pragma once

#include <cstdint>

#include "analysis/index_ranges.hpp"
#include "ir/builder.hpp"
#include "target/features.hpp"  // IWYU pragma: export

/// What passes ask about the machine and the launch that a function is lowered for.
namespace tw::passes {

/// How many values each work-item offers in one exchange through local memory.
inline constexpr std::int64_t exchanged_at_once = 4;

/// What `TensorFacts::aligned` promises, and the piece that asynchronous copies move.
inline constexpr std::int64_t aligned_bytes = 16;

/// Whether runs of `size` work-items can exchange values in butterflies, without local memory.
[[nodiscard]] bool has_butterflies(const ir::Function& function, const Target& target,
                                   std::int64_t size);
/// Whether each of them can read any other.
[[nodiscard]] bool shuffles_natively(const ir::Function& function, const Target& target,
                                     std::int64_t size);

/// Whether a load or store moves a vector in one piece, though its mask or its border may leave out
/// some components.
[[nodiscard]] bool can_mask_components(const ir::Function& function,
                                       const target::Features& features, const ir::Op& access);

/// The offset of an element from the start of its buffer.
ir::Id emit_offset(ir::Builder& builder, ir::Id memory, const std::vector<ir::Id>& coordinates);

/// Moves a coordinate that may be far outside any tensor to where it is still outside, but has room
/// for a tile in 32 bits, or in 64 if `is_wide`.
ir::Id clamp_coordinate(ir::Builder& builder, ir::Id coordinate, ir::Interval range, bool is_wide);

/// The same for the coordinate of an access on `axis`, which then still names the same elements.
ir::Id tame_start(ir::Builder& builder, const ir::Op& access, int axis, ir::Interval range);

/// A u32 that is 0, though no driver's compiler can tell. Each dimension of the grid gives its own.
ir::Id emit_unknown_zero(ir::Builder& builder, const target::Features& features, int dimension);

/// A work-item's number in its group, with dimension 0 counting fastest.
ir::Id emit_item_number(ir::Builder& builder);

}  // namespace tw::passes
