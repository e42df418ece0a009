#pragma once

#include <cstdint>

#include "ir/function.hpp"

/// A device writes a texel whole, so one work-item must hold all its channels, and store them all.
namespace tw::ir {

/// How many neighbouring channels a store must move together: four, unless the image is declared
/// with only one or two. It is 1 for any operation but a store to an image.
[[nodiscard]] std::int64_t channels_stored_together(const Function& function, const Op& op);

/// In a kernel as it was written: the first store to the argument at `position` that may move a
/// part of a texel, or `no_id`.
[[nodiscard]] Id find_partial_store(const Function& function, int position);

}  // namespace tw::ir
