#include "runtime/cache/folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <utility>

#include "runtime/environment.hpp"
#include "runtime/system/system.hpp"
#include "support/diagnostics.hpp"
#include "support/types.hpp"

namespace tw::runtime::cache {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view extension = ".program";
constexpr std::size_t draft_digits = 6;
constexpr std::size_t key_digits = 2 * sizeof(Key);
/// Entries are readable by all, so that the folder's mode decides who may read them.
constexpr fs::perms entry_mode{0644};
/// A temporary file of this age was left by a writer that has died.
constexpr std::chrono::minutes draft_lifetime{10};

fs::path path_of(const CacheFolder& folder, const Key& key) {
  std::string name;
  for (const std::byte byte : key) name += fmt::format("{:02x}", std::to_integer<int>(byte));
  return fs::path{folder.path} / name.append(extension);
}

enum class FileKind : std::uint8_t { entry, draft, foreign };

/// Recognises our own files, since the folder may hold the user's too.
FileKind kind_of(std::string_view name) {
  if (name.find_first_not_of("0123456789abcdef") != key_digits) return FileKind::foreign;
  name.remove_prefix(key_digits);
  if (name == extension) return FileKind::entry;
  const bool is_draft = name.size() == extension.size() + 1 + draft_digits &&
                        name.starts_with(extension) && name[extension.size()] == '-';
  return is_draft ? FileKind::draft : FileKind::foreign;
}

bool write_whole(const fs::path& path, std::span<const std::byte> bytes) {
  std::ofstream file{path, std::ios::binary};
  file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  file.close();
  return file.good();
}

void trim(const CacheFolder& folder) {
  struct File {
    fs::file_time_type used;
    fs::path path;
    std::int64_t bytes;
  };
  std::vector<File> files;
  std::int64_t total = 0;
  std::error_code failed;
  std::error_code ignored;
  for (fs::directory_iterator next{folder.path, failed}; !failed && next != fs::end(next);
       next.increment(failed)) {
    const FileKind kind = kind_of(next->path().filename().string());
    std::error_code gone;
    const auto bytes = static_cast<std::int64_t>(next->file_size(gone));
    if (kind == FileKind::foreign || gone) continue;
    const fs::file_time_type used = next->last_write_time(ignored);
    if (kind == FileKind::draft && used < fs::file_time_type::clock::now() - draft_lifetime) {
      fs::remove(next->path(), ignored);
      continue;
    }
    files.push_back({used, next->path(), bytes});
    total += bytes;
  }

  std::ranges::sort(files, {}, &File::used);
  for (const File& file : files) {
    if (total <= folder.max_bytes) break;
    fs::remove(file.path, ignored);
    total -= file.bytes;
  }
}

std::string default_path() {
  const fs::path base = system::user_cache_folder();
  return base.empty() ? "" : (base / "tilewright").string();
}

/// Whoever can write to the folder can have code run, so only its owner may. Others may read a
/// folder that the user chose.
void protect(const CacheFolder& folder) {
  using enum fs::perms;
  const bool is_private = folder.path == default_path();
  std::error_code ignored;
  fs::permissions(folder.path, is_private ? group_all | others_all : group_write | others_write,
                  fs::perm_options::remove, ignored);
}

}  // namespace

CacheFolder made_absolute(CacheFolder folder) {
  std::error_code no_such_directory;  // The path is then empty.
  if (!folder.path.empty()) folder.path = fs::absolute(folder.path, no_such_directory).string();
  return folder;
}

CacheFolder folder_from_environment() {
  CacheFolder folder{std::string{environment("TILEWRIGHT_CACHE_DIR")}};
  if (folder.path.empty()) folder.path = default_path();
  if (const std::string_view text = environment("TILEWRIGHT_CACHE_MB"); !text.empty()) {
    std::int64_t megabytes = 0;
    const char* end = std::to_address(text.end());
    const auto [next, error] = std::from_chars(std::to_address(text.begin()), end, megabytes);
    if (error != std::errc{} || next != end || megabytes < 0) {
      fail({}, "TILEWRIGHT_CACHE_MB takes a number of megabytes, or 0 for no cache, not \"{}\"",
           text);
    }
    folder.max_bytes = multiply_add(megabytes, 1'000'000, 0);
  }
  return made_absolute(std::move(folder));
}

std::optional<Bytes> read(const CacheFolder& folder, const Key& key) {
  if (!is_on(folder)) return std::nullopt;
  const fs::path path = path_of(folder, key);
  std::error_code failed;
  const auto size = static_cast<std::int64_t>(fs::file_size(path, failed));
  if (failed || size > folder.max_bytes) return std::nullopt;
  Bytes bytes(size);
  std::ifstream{path, std::ios::binary}.read(reinterpret_cast<char*>(bytes.data()), size);

  std::span<const std::byte> rest = bytes;
  std::optional<Entry> entry = decode(rest);
  if (!entry || entry->key != key) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), failed);
  return std::move(entry->binary);
}

// Nothing is synced: an entry that a power cut has torn fails its checksum.
void write(const CacheFolder& folder, const Entry& entry) {
  const Bytes bytes = encode(entry);
  if (!is_on(folder) || std::ssize(bytes) > folder.max_bytes) return;
  std::error_code failed;
  if (fs::create_directories(folder.path, failed)) protect(folder);

  const fs::path path = path_of(folder, entry.key);
  const fs::path draft = fs::path{path} +=
      fmt::format("-{:0{}x}", std::random_device{}() >> 8, draft_digits);
  const bool is_whole = write_whole(draft, bytes);
  fs::permissions(draft, entry_mode, failed);
  if (is_whole) fs::rename(draft, path, failed);
  if (!is_whole || failed) fs::remove(draft, failed);
  trim(folder);
}

}  // namespace tw::runtime::cache
