#pragma once

#include <fstream>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/fixtures.hpp"

namespace tw::test {

struct HostTensor {
  Shape shape;
  std::vector<float> values;
};
using HostTensors = std::map<std::string, HostTensor>;

inline std::string safetensors_of(const std::string& header, const std::string& data) {
  std::string length;
  for (int byte = 0; byte < 8; ++byte) length += static_cast<char>(header.size() >> (8 * byte));
  return length + header + data;
}

inline std::string safetensors_of(const HostTensors& tensors) {
  nlohmann::json header;
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    const std::size_t begin = data.size();
    data.append(reinterpret_cast<const char*>(tensor.values.data()), tensor.values.size() * 4);
    header[name] = {
        {"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {begin, data.size()}}};
  }
  return safetensors_of(header.dump(), data);
}

struct ScratchFile {
  /// Gives its path.
  const std::string& holding(const std::string& bytes) const {
    std::ofstream{path, std::ios::binary} << bytes;
    return path;
  }

  void check_rejected(const std::function<void()>& read, const std::string& reason) const {
    CHECK_THROWS_WITH_AS(read(), doctest::Contains((path + ": " + reason).c_str()),
                         std::runtime_error);
  }

  TemporaryFolder folder;
  std::string path = folder.path() + "/file";
};

}  // namespace tw::test
