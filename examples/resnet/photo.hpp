#pragma once

#include <string>
#include <vector>

namespace examples {

/// The centre of a JPEG or PNG as an ImageNet classifier takes it: upright, `side` pixels square,
/// and with standardised red, green and blue for each pixel. What is transparent becomes white.
std::vector<float> read_photo(const std::string& path, int side);

}  // namespace examples
