#include "resnet/file.hpp"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "reject.hpp"

namespace examples {

std::string read_file(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  std::string bytes;
  for (std::array<char, 1 << 16> chunk{}; file;) {
    file.read(chunk.data(), chunk.size());
    bytes.append(chunk.data(), file.gcount());
  }
  if (!file.eof()) reject(path, "{}", std::generic_category().message(errno));
  if (bytes.empty()) reject(path, "it is empty");
  return bytes;
}

}  // namespace examples
