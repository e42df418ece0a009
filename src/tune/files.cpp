#include "tune/files.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>

namespace tw::tune {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_code(int code) { throw std::system_error{code, std::generic_category()}; }

}  // namespace

std::optional<std::string> read_whole(const fs::path& file) {
  const fs::file_status status = fs::status(file);
  if (!fs::exists(status)) return std::nullopt;
  if (!fs::is_regular_file(status)) throw_code(fs::is_directory(status) ? EISDIR : ENOTSUP);
  // The size is that of the open file, since another may take its name at any time.
  std::ifstream stream{file, std::ios::binary | std::ios::ate};
  if (!stream) throw_code(errno);
  std::string text(stream.tellg(), '\0');
  if (!stream.seekg(0).read(text.data(), std::ssize(text))) throw_code(EIO);
  return text;
}

fs::path prepare_to_replace(fs::path file) {
  constexpr int most_links = 40;
  for (int links = 0; fs::is_symlink(file); ++links) {
    if (links == most_links) throw_code(ELOOP);
    file = file.parent_path() / fs::read_symlink(file);
  }
  fs::create_directories(file.parent_path());
  return file;
}

}  // namespace tw::tune
