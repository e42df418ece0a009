// The cache, over a driver that only records what it is given.

#ifndef _WIN32
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <csignal>
#include <fstream>
#include <functional>

#include "abi/generated_kernel_internals.hpp"
#include "runtime/cache/folder.hpp"
#include "runtime/cache/programs.hpp"
#include "runtime/fixtures.hpp"

namespace tw::test {
namespace {

namespace fs = std::filesystem;
namespace cache = runtime::cache;
using cache::Bytes;

constexpr std::size_t binary_bytes = 5000;

Bytes binary_of(const std::string& source) {
  Bytes binary(binary_bytes);
  for (std::size_t i = 0; i < binary.size(); ++i) {
    binary[i] = static_cast<std::byte>(source[i % source.size()] + i);
  }
  return binary;
}

struct FinishedFence : runtime::Fence {
  void wait() const override {}
  [[nodiscard]] double seconds_since(const runtime::Fence& /*first*/) const override { return 0; }
};

struct RecordedProgram : runtime::Program {
  explicit RecordedProgram(std::string text) : source{std::move(text)} {}
  std::shared_ptr<const runtime::Fence> launch(const runtime::Dispatch& /*dispatch*/) override {
    return std::make_shared<FinishedFence>();
  }
  std::string report(const GeneratedKernel& /*code*/) override { return {}; }
  Bytes binary() override { return binary_of(source); }

  std::string source;
};

struct RecordingDriver : runtime::Backend {
  [[nodiscard]] const runtime::BackendInfo& info() const override { return identity; }
  std::unique_ptr<runtime::Program> build(const GeneratedKernel& code) override {
    return std::make_unique<RecordedProgram>(code.source());
  }
  std::unique_ptr<runtime::Program> load(const GeneratedKernel& code,
                                         std::span<const std::byte> binary) override {
    CHECK_MESSAGE(std::ranges::equal(binary, binary_of(code.source())), "the driver saw bad bytes");
    return refuses_binaries ? nullptr : build(code);
  }

  std::unique_ptr<runtime::Memory> allocate(std::size_t /*bytes*/) override { return {}; }
  std::unique_ptr<runtime::Memory> allocate(const runtime::ImageShape& /*image*/) override {
    return {};
  }
  [[nodiscard]] bool has_narrow_texels(DataType /*type*/, int /*components*/) const override {
    return false;
  }
  std::shared_ptr<const runtime::Fence> mark(runtime::Fences /*after*/) override { return {}; }
  void flush() override {}
  void wait() override {}

  runtime::BackendInfo identity{"device", "platform", "1.0", "-O2"};
  bool refuses_binaries = false;
};

/// Launches `source` once, and gives whether that took a compilation.
bool compiles(cache::Programs& programs, const std::string& source) {
  const std::int64_t before = programs.statistics().compiled;
  const GeneratedKernel code = GeneratedKernelInternals::make({}, source, "main", {});
  programs.launch(programs.get(code), {code, {}, {}, {1, 1, 1}});
  programs.save();
  return programs.statistics().compiled > before;
}

/// The same, as a new process would.
bool compiles(const CacheFolder& folder, const std::string& source = "a",
              RecordingDriver driver = {}) {
  cache::Programs programs{driver};
  programs.set_folder(folder);
  return compiles(programs, source);
}

Bytes read_bytes(const fs::path& path) {
  Bytes bytes(fs::file_size(path));
  std::ifstream{path, std::ios::binary}.read(reinterpret_cast<char*>(bytes.data()),
                                             std::ssize(bytes));
  return bytes;
}

void write_bytes(const fs::path& path, std::span<const std::byte> bytes) {
  std::ofstream{path, std::ios::binary}.write(reinterpret_cast<const char*>(bytes.data()),
                                              std::ssize(bytes));
}

TEST_CASE("a program is kept for its source, device, driver and options, and no others") {
  const TemporaryFolder temporary;
  const CacheFolder folder{temporary.path() + "/made/on/demand"};
  CHECK(compiles(folder));
  CHECK_FALSE(compiles(folder));
  CHECK(compiles(folder, "b"));
  using Info = runtime::BackendInfo;
  for (const auto part :
       {&Info::name, &Info::platform, &Info::driver_version, &Info::build_settings}) {
    RecordingDriver other;
    other.identity.*part += "1";
    CHECK(compiles(folder, "a", other));
  }
  RecordingDriver refusing;
  refusing.refuses_binaries = true;
  CHECK(compiles(folder, "a", refusing));
  CHECK_FALSE(compiles(folder));
}

TEST_CASE("a cut, flipped or misplaced entry costs one compilation") {
  const TemporaryFolder temporary;
  const CacheFolder folder{temporary.path()};
  compiles(folder, "b");
  const Bytes other = read_bytes(temporary.files().at(0));
  fs::remove(temporary.files().at(0));
  compiles(folder);
  const fs::path file = temporary.files().at(0);
  const Bytes good = read_bytes(file);

  std::vector<Bytes> damaged{other};
  for (std::size_t at = 0; at < good.size(); at += at < 64 ? 1 : 617) {
    damaged.emplace_back(good.data(), good.data() + at);
    damaged.emplace_back(good)[at] ^= std::byte{0x80};
  }
  for (const Bytes& bytes : damaged) {
    write_bytes(file, bytes);
    CHECK(compiles(folder));
    CHECK(read_bytes(file) == good);
  }

  fs::remove(file);
  fs::create_directories(file / "in the way");
  CHECK(compiles(folder));
  CHECK(temporary.files().size() == 1);
}

TEST_CASE("a folder keeps the entries that were used last, and the user's own files") {
  const TemporaryFolder temporary;
  const CacheFolder folder{temporary.path(), 5 * binary_bytes / 2};
  const fs::path notes = temporary.path() + "/notes.program";
  write_bytes(notes, Bytes(4 * binary_bytes));
  for (const char* source : {"a", "b", "a", "c"}) {
    for (const fs::path& file : temporary.files()) {
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::minutes{1});
    }
    compiles(folder, source);
  }
  CHECK(temporary.files().size() == 3);
  CHECK(fs::exists(notes));
  CHECK_FALSE(compiles(folder, "a"));
  CHECK_FALSE(compiles(folder, "c"));
  CHECK(compiles(folder, "b"));
}

TEST_CASE("memory keeps a bounded number of programs, and an export those before any damage") {
  RecordingDriver driver;
  cache::Programs programs{driver};
  programs.set_folder({});
  for (const char* source : {"a", "b"}) CHECK(compiles(programs, source));
  CHECK_FALSE(compiles(programs, "a"));

  Bytes shipped = programs.export_all();
  shipped.back() ^= std::byte{1};
  cache::Programs other{driver};
  other.set_folder({});
  CHECK(other.import_all(shipped) == 1);
  CHECK(compiles(other, "a") != compiles(other, "b"));

  for (int number = 0; number < 511; ++number) compiles(programs, std::to_string(number));
  CHECK_FALSE(compiles(programs, "a"));
  CHECK(compiles(programs, "b"));
}

#ifndef _WIN32  // These need fork, links, or the permissions and limits of POSIX.

pid_t start_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : 1);
  REQUIRE(child > 0);
  return child;
}

int status_of(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

/// A write past half an entry raises SIGXFSZ, or fails if that is ignored.
void limit_file_size() {
  const rlimit none{0, 0};
  const rlimit half{binary_bytes / 2, binary_bytes / 2};
  setrlimit(RLIMIT_CORE, &none);
  setrlimit(RLIMIT_FSIZE, &half);
}

TEST_CASE("a writer that is killed midway leaves no entry, and its draft is cleared away") {
  const TemporaryFolder temporary;
  const CacheFolder folder{temporary.path()};
  const int status = status_of(start_child([&] {
    limit_file_size();
    return compiles(folder);
  }));
  REQUIRE((WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ));
  const fs::path draft = temporary.files().at(0);
  CHECK(fs::file_size(draft) == binary_bytes / 2);
  fs::last_write_time(draft, fs::last_write_time(draft) - std::chrono::hours{1});
  CHECK(compiles(folder));
  CHECK_FALSE(compiles(folder));
  CHECK_FALSE(fs::exists(draft));
}

TEST_CASE("a full disk costs a compilation, and leaves nothing behind") {
  const TemporaryFolder temporary;
  CHECK(status_of(start_child([&] {
          std::signal(SIGXFSZ, SIG_IGN);
          limit_file_size();
          return compiles({temporary.path()}) && compiles({temporary.path()});
        })) == 0);
  CHECK(temporary.files().empty());
}

TEST_CASE("a read-only folder is read, and a path that is no folder is passed over") {
  const TemporaryFolder temporary;
  const CacheFolder folder{temporary.path()};
  compiles(folder);
  const fs::path file = temporary.files().at(0);
  const auto readable = static_cast<fs::perms>(0555);
  fs::permissions(file, readable);
  fs::permissions(temporary.path(), readable);
  CHECK(status_of(start_child([&] {
          constexpr uid_t nobody = 65534;  // Root writes anywhere.
          if (geteuid() == 0 && setuid(nobody) != 0) return false;
          return !compiles(folder) && compiles(folder, "b") && compiles(folder, "b");
        })) == 0);
  fs::permissions(temporary.path(), fs::perms::owner_all);
  CHECK(compiles({file / "below a file"}));
}

TEST_CASE("others may read a folder that was named, but not the default one") {
  const TemporaryFolder temporary;
  const Override xdg{"XDG_CACHE_HOME", temporary.path()};
  const auto modes_after_a_save = [](const fs::path& folder) {
    const mode_t before = umask(0);
    CHECK(compiles({folder}));
    umask(before);
    const auto mode_of = [](const fs::path& path) {
      return static_cast<int>(fs::status(path).permissions());
    };
    return std::pair{mode_of(folder), mode_of(*fs::directory_iterator{folder})};
  };
  CHECK(modes_after_a_save(temporary.path() + "/named") == std::pair{0755, 0644});
  CHECK(modes_after_a_save(temporary.path() + "/tilewright") == std::pair{0700, 0644});
}

TEST_CASE("a reader never sees half of what two writers write") {
  const TemporaryFolder temporary;
  const CacheFolder folder{temporary.path()};
  const std::array binaries{binary_of("a"), binary_of("b")};
  const auto writer = [&](int number) {
    return start_child([&] {
      for (int round = 0; round < 200; ++round) {
        cache::write(folder, {{}, binaries[number]});
        const std::optional<Bytes> found = cache::read(folder, {});
        if (found != binaries[0] && found != binaries[1]) return false;
      }
      return true;
    });
  };
  for (const pid_t child : {writer(0), writer(1)}) CHECK(status_of(child) == 0);
  CHECK(temporary.files().size() == 1);
}

TEST_CASE("the environment says where the cache is, and how large") {
  const Override home{"HOME", "/home/user"};
  const Override relative{"XDG_CACHE_HOME", "relative"};
  const Override no_folder{"TILEWRIGHT_CACHE_DIR", ""};
  const Override no_size{"TILEWRIGHT_CACHE_MB", ""};
  CHECK(cache::folder_from_environment().path == "/home/user/.cache/tilewright");
  CHECK(cache::is_on(cache::folder_from_environment()));
  const Override xdg{"XDG_CACHE_HOME", "/xdg"};
  CHECK(cache::folder_from_environment().path == "/xdg/tilewright");
  const Override folder{"TILEWRIGHT_CACHE_DIR", "here"};
  const Override size{"TILEWRIGHT_CACHE_MB", "3"};
  CHECK(cache::folder_from_environment().path == fs::current_path() / "here");
  CHECK(cache::folder_from_environment().max_bytes == 3'000'000);
  const Override off{"TILEWRIGHT_CACHE_MB", "0"};
  CHECK_FALSE(cache::is_on(cache::folder_from_environment()));
  const Override wrong{"TILEWRIGHT_CACHE_MB", "1GB"};
  check_error([] { (void)cache::folder_from_environment(); }, {"TILEWRIGHT_CACHE_MB", "\"1GB\""});
}

#endif

}  // namespace
}  // namespace tw::test
