#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nearest/idx.hpp"

namespace examples {

/// Writes a PNG of the first queries, each to the left of its nearest training image, and framed
/// in green if their labels agree or in red if they do not.
void write_picture(const std::string& path, const Dataset& queries, const Dataset& train,
                   const std::vector<std::int32_t>& nearest);

}  // namespace examples
