#pragma once

#include <string>
#include <vector>

namespace examples {

/// From the "id2label" object of a Hugging Face config.json, which must name `count` classes.
std::vector<std::string> read_class_names(const std::string& path, std::size_t count);

}  // namespace examples
