#pragma once

#include <string>

namespace examples {

/// All its bytes. Throws if it cannot be read, or is empty.
std::string read_file(const std::string& path);

}  // namespace examples
