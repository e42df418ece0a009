#include "resnet/class_names.hpp"

#include <nlohmann/json.hpp>

#include "reject.hpp"
#include "resnet/file.hpp"

namespace examples {

std::vector<std::string> read_class_names(const std::string& path, std::size_t count) {
  nlohmann::json config;
  try {
    config = nlohmann::json::parse(read_file(path));
  } catch (const nlohmann::json::exception& error) {
    reject(path, "it is cut short, or is not JSON in UTF-8: {}", error.what());
  }
  if (!config.is_object() || !config["id2label"].is_object()) {
    reject(path, "it has no \"id2label\" object with the names of the classes");
  }
  nlohmann::json& labels = config["id2label"];
  if (labels.size() != count) {
    reject(path, "it names {} classes, but the network has {}", labels.size(), count);
  }
  std::vector<std::string> names;
  for (std::size_t id = 0; id < count; ++id) {
    const nlohmann::json& name = labels[std::to_string(id)];
    if (!name.is_string()) reject(path, "it has no name for class {}", id);
    names.push_back(name);
  }
  return names;
}

}  // namespace examples
