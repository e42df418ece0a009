#pragma once

#include "ir/function.hpp"

namespace tw::ir {

/// Whether a load or store moves a whole block of a plain buffer, which spans its last two axes.
[[nodiscard]] bool moves_block(const Function& function, const Op& access);

/// Whether those are the last two axes of its tile too.
[[nodiscard]] bool moves_matrix(const Function& function, const Op& access);

/// Whether one work-item moves a block whose rows have two to four elements.
[[nodiscard]] bool moves_thin_rows(const Function& function, const Op& access);

/// Whether it so moves a matrix, and those are all the channels that the tensor's type gives it.
[[nodiscard]] bool moves_pixels(const Function& function, const Op& access);

}  // namespace tw::ir
