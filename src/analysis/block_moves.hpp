#pragma once

#include "ir/function.hpp"

namespace tw::ir {

/// Whether a load or store moves a whole matrix of a plain buffer, along the buffer's last two
/// axes.
[[nodiscard]] bool moves_matrix(const Function& function, const Op& access);

/// Whether one work-item so moves rows of pixels, each with all of its two to four channels.
[[nodiscard]] bool moves_pixels(const Function& function, const Op& access);

}  // namespace tw::ir
