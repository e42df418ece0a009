#pragma once

#include <cstdint>

#include "tilewright/window.hpp"

namespace tw {

/// Throws, naming the dimension, unless it is valid and lies within `size`, which may be dynamic.
void check_dimension(int number, Window::Dimension dimension, std::int64_t size,
                     SourceLocation location);

void check_fits(const Window& window, const Shape& shape, SourceLocation location);

}  // namespace tw
