#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

/// All that the runtime asks of the operating system. It has one source for each kind.
namespace tw::runtime::system {

/// A shared library. It is never closed, since few drivers can be unloaded.
struct Library {
  void* handle = nullptr;
  std::string error;  ///< Why there is no handle.

  [[nodiscard]] static Library open(const std::string& name);
  /// Returns null if it has no such symbol.
  [[nodiscard]] void* find(const char* symbol) const;
};

/// Finds a symbol as the dynamic linker would, in what the process has linked or preloaded.
[[nodiscard]] void* find_in_process(const char* symbol);

/// Has `action` run in each child that is forked from now on.
void call_after_fork(void (*action)());

/// It is false where the system does not tell.
[[nodiscard]] bool is_main_thread();

/// Confines this thread to one of so many disjoint shares of the cores that it may use. Shares
/// repeat where cores are fewer. It does nothing where the system has no such call.
void keep_share_of_cores(int share, int shares);

/// The stack of a thread that is started with the default attributes.
[[nodiscard]] std::int64_t default_stack_bytes();

/// The instructions of this processor that multiply narrow types.
struct X86Features {
  bool avx2 = false;
  bool avx_vnni = false;
  bool avx512_vnni = false;
  bool avx512_bf16 = false;
  bool amx = false;  ///< For both bf16 and bytes.
};
[[nodiscard]] X86Features x86_features();

/// Asks the system to let this process use AMX, and says whether it may.
[[nodiscard]] bool request_amx();

/// Where the user's programs keep their caches, or an empty path.
[[nodiscard]] std::filesystem::path user_cache_folder();

/// The sole right to replace a file, among all threads and processes. Readers need no lock, and a
/// writer that is killed holds up nobody. Failures throw `std::system_error`.
class FileLock {
 public:
  /// Waits for its turn, which it takes on FILE.lock.
  explicit FileLock(std::filesystem::path file);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// Gives the file this text, all at once, and keeps its permissions. Call it once.
  void replace(std::string_view text);

 private:
  std::filesystem::path file_;
  std::filesystem::path lock_ = std::filesystem::path{file_} += ".lock";
  std::intptr_t handle_;
  bool is_replaced_ = false;
};

}  // namespace tw::runtime::system
