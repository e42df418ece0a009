#ifndef _WIN32

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "runtime/environment.hpp"
#include "runtime/system/system.hpp"

namespace tw::runtime::system {
namespace {

namespace fs = std::filesystem;

/// Repeats a system call that a signal interrupts.
template <class Call>
auto call_system(const Call& call) {
  while (true) {
    if (const auto result = call(); result >= 0) return result;
    if (errno != EINTR) throw std::system_error{errno, std::generic_category()};
  }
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

Library Library::open(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  return {handle, handle == nullptr ? dlerror() : ""};
}

void* Library::find(const char* symbol) const {
  return handle == nullptr ? nullptr : dlsym(handle, symbol);
}

void* find_in_process(const char* symbol) { return dlsym(RTLD_DEFAULT, symbol); }

void call_after_fork(void (*action)()) { pthread_atfork(nullptr, nullptr, action); }

bool is_main_thread() {
#ifdef __linux__
  return syscall(SYS_gettid) == getpid();  // Before glibc 2.30 there is no function for it.
#else
  return false;
#endif
}

void keep_share_of_cores([[maybe_unused]] int share, [[maybe_unused]] int shares) {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return;
  shares = std::min(shares, CPU_COUNT(&cores));
  for (int core = 0, number = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores) && number++ % shares != share % shares) CPU_CLR(core, &cores);
  }
  sched_setaffinity(0, sizeof cores, &cores);
#endif
}

// It follows `ulimit -s`.
std::int64_t default_stack_bytes() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  std::size_t bytes = 0;
  pthread_attr_getstacksize(&attributes, &bytes);
  pthread_attr_destroy(&attributes);
  return static_cast<std::int64_t>(bytes);
}

X86Features x86_features() {
#ifdef __x86_64__
  X86Features has;
  has.avx2 = __builtin_cpu_supports("avx2");
  has.avx_vnni = __builtin_cpu_supports("avxvnni");
  has.avx512_vnni = __builtin_cpu_supports("avx512vnni");
  has.avx512_bf16 = __builtin_cpu_supports("avx512bf16");
  // Clang knows AMX by name only from version 19 on.
  constexpr unsigned amx_bits = 1U << 22 | 1U << 24 | 1U << 25;
  unsigned unused = 0;
  unsigned bits = 0;
  has.amx = __get_cpuid_count(7, 0, &unused, &unused, &unused, &bits) != 0 &&
            (bits & amx_bits) == amx_bits;
  return has;
#else
  return {};
#endif
}

bool request_amx() {
#if defined(__x86_64__) && defined(__linux__)
  constexpr int request_permission = 0x1023;  // ARCH_REQ_XCOMP_PERM, which older headers lack.
  constexpr int tile_data = 18;
  return syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
#else
  return false;
#endif
}

fs::path user_cache_folder() {
  // The XDG specification says to ignore a relative path.
  if (fs::path base = environment("XDG_CACHE_HOME"); base.is_absolute()) return base;
  const fs::path home = environment("HOME");
  return home.is_absolute() ? home / ".cache" : "";
}

FileLock::FileLock(fs::path file) : file_{std::move(file)}, handle_{open_locked(lock_)} {}

FileLock::~FileLock() {
  const auto descriptor = static_cast<int>(handle_);
  if (!is_replaced_) unlink(lock_.c_str());
  // Closing would not unlock it while a forked child has the descriptor too.
  flock(descriptor, LOCK_UN);
  close(descriptor);
}

// The lock's own file takes the text, and is renamed.
void FileLock::replace(std::string_view text) {
  const auto descriptor = static_cast<int>(handle_);
  if (const fs::file_status status = fs::status(file_); fs::exists(status)) {
    // Renaming asks only the folder for permission.
    call_system([&] { return access(file_.c_str(), W_OK); });
    fchmod(descriptor, static_cast<mode_t>(status.permissions()));  // Some file systems have none.
  }
  call_system([&] { return ftruncate(descriptor, 0); });
  while (!text.empty())
    text.remove_prefix(call_system([&] { return write(descriptor, text.data(), text.size()); }));
  call_system([&] { return fsync(descriptor); });
  fs::rename(lock_, file_);
  is_replaced_ = true;
}

}  // namespace tw::runtime::system

#endif
