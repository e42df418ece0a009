#include "tune/replacement.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>

namespace tw::tune {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_code(int code) { throw std::system_error{code, std::generic_category()}; }

/// Repeats a system call that a signal interrupts.
template <class Call>
auto call_system(const Call& call) {
  while (true) {
    if (const auto result = call(); result >= 0) return result;
    if (errno != EINTR) throw_code(errno);
  }
}

/// Renaming on to a link would replace the link. What it points to need not exist yet.
fs::path follow_links(fs::path file) {
  constexpr int most_links = 40;
  for (int links = 0; fs::is_symlink(file); ++links) {
    if (links == most_links) throw_code(ELOOP);
    file = file.parent_path() / fs::read_symlink(file);
  }
  return file;
}

bool still_has_name(int descriptor, const fs::path& name) {
  struct stat opened{};
  struct stat named{};
  call_system([&] { return fstat(descriptor, &opened); });
  return lstat(name.c_str(), &named) == 0 && named.st_dev == opened.st_dev &&
         named.st_ino == opened.st_ino;
}

/// Whoever held the lock before has renamed or removed the file, so a waiter must start again.
int open_locked(const fs::path& name) {
  while (true) {
    const int descriptor = call_system(
        [&] { return open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666); });
    try {
      call_system([&] { return flock(descriptor, LOCK_EX); });
      if (still_has_name(descriptor, name)) return descriptor;
    } catch (...) {
      close(descriptor);
      throw;
    }
    close(descriptor);
  }
}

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

Replacement::Replacement(const fs::path& file)
    : file_{follow_links(file)}, draft_{fs::path{file_} += ".lock"} {
  fs::create_directories(file_.parent_path());
  descriptor_ = open_locked(draft_);
}

Replacement::~Replacement() {
  if (!is_committed_) unlink(draft_.c_str());
  // Closing would not unlock it while a forked child has the descriptor too.
  flock(descriptor_, LOCK_UN);
  close(descriptor_);
}

void Replacement::commit(std::string_view text) {
  if (const fs::file_status status = fs::status(file_); fs::exists(status)) {
    // Renaming asks only the folder for permission.
    call_system([&] { return access(file_.c_str(), W_OK); });
    fchmod(descriptor_, static_cast<mode_t>(status.permissions()));  // Some file systems have none.
  }
  call_system([&] { return ftruncate(descriptor_, 0); });
  while (!text.empty()) {
    text.remove_prefix(call_system([&] { return write(descriptor_, text.data(), text.size()); }));
  }
  call_system([&] { return fsync(descriptor_); });
  fs::rename(draft_, file_);
  is_committed_ = true;
}

}  // namespace tw::tune
