#pragma once

#include <cstdint>
#include <vector>

#include "ir/builder.hpp"
#include "tilewright/target.hpp"

/// The last step of an access to a tensor with texels. It moves one channel, or one whole texel.
namespace tw::passes {

/// Whether the texture unit's own border can stand for that of an access on `axis`: everything
/// past the axis's ends must lie outside the texture, and be meant to give zero.
[[nodiscard]] bool has_free_border(const ir::Function& function, const Target& target,
                                   const ir::Op& access, int axis);

/// In a buffer, in elements.
ir::Id emit_texel_offset(ir::Builder& builder, ir::Id memory,
                         const std::vector<ir::Id>& coordinates, std::int64_t width);

/// Performs `access` on an image, with its borders dealt with but for the free ones.
ir::Id emit_image_access(ir::Builder& builder, const Target& target, const ir::Op& access,
                         std::vector<ir::Id> coordinates);

}  // namespace tw::passes
