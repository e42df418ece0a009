#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>

#include "runtime/system/system.hpp"

namespace tw::runtime::system {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {static_cast<int>(GetLastError()), std::system_category()}; }

/// Windows denies access to a file that is being read, replaced or deleted, as it does to one that
/// is forbidden. Only time tells them apart.
template <class Call>
void insist(const Call& call) {
  using namespace std::chrono_literals;
  constexpr int most_denials = 400;
  for (int denials = 0; !call(); std::this_thread::sleep_for(5ms)) {
    const std::error_code error = last_error();
    denials = error.value() == ERROR_ACCESS_DENIED ? denials + 1 : 0;
    if (error.value() != ERROR_SHARING_VIOLATION && (denials == 0 || denials == most_denials))
      throw std::system_error{error};
  }
}

/// Nobody else can open the file until its handle is closed.
HANDLE open_alone(const fs::path& name, DWORD flags) {
  HANDLE handle = INVALID_HANDLE_VALUE;
  insist([&] {
    handle = CreateFileW(name.c_str(), GENERIC_WRITE, 0, nullptr, CREATE_ALWAYS, flags, nullptr);
    return handle != INVALID_HANDLE_VALUE;
  });
  return handle;
}

void write_to_disk(const fs::path& name, std::string_view text) {
  const std::unique_ptr<void, decltype(&CloseHandle)> file{open_alone(name, FILE_ATTRIBUTE_NORMAL),
                                                           CloseHandle};
  for (DWORD written = 0; !text.empty(); text.remove_prefix(written)) {
    const auto count = static_cast<DWORD>(std::min<std::size_t>(text.size(), MAXDWORD));
    if (!WriteFile(file.get(), text.data(), count, &written, nullptr))
      throw std::system_error{last_error()};
  }
  if (!FlushFileBuffers(file.get())) throw std::system_error{last_error()};
}

fs::path draft_of(fs::path file) { return file += ".draft"; }

}  // namespace

// The working directory is not searched, since anyone may have put a library there.
Library Library::open(const std::string& name) {
  HMODULE handle = LoadLibraryExA(name.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  if (handle != nullptr) return {handle, ""};
  const std::error_code error = last_error();
  return {nullptr, name + ": " + error.message()};
}

void* Library::find(const char* symbol) const {
  if (handle == nullptr) return nullptr;
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle), symbol));
}

// A process has no common symbols, and a library that it has loaded is found by its name.
void* find_in_process(const char* /*symbol*/) { return nullptr; }

void call_after_fork(void (* /*action*/)()) {}

bool is_main_thread() { return false; }

void keep_share_of_cores(int /*share*/, int /*shares*/) {}

// A thread gets what the program's header asks for.
std::int64_t default_stack_bytes() {
  const auto* program = reinterpret_cast<const std::byte*>(GetModuleHandleW(nullptr));
  const auto* headers = reinterpret_cast<const IMAGE_NT_HEADERS*>(
      program + reinterpret_cast<const IMAGE_DOS_HEADER*>(program)->e_lfanew);
  return static_cast<std::int64_t>(headers->OptionalHeader.SizeOfStackReserve);
}

X86Features x86_features() {
  return {.avx2 = IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE) != 0};
}

bool request_amx() { return false; }

fs::path user_cache_folder() {
  const wchar_t* folder = _wgetenv(L"LOCALAPPDATA");
  return folder == nullptr ? L"" : folder;
}

FileLock::FileLock(fs::path file)
    : file_{std::move(file)},
      handle_{reinterpret_cast<std::intptr_t>(open_alone(lock_, FILE_FLAG_DELETE_ON_CLOSE))} {}

FileLock::~FileLock() {
  if (!is_replaced_) DeleteFileW(draft_of(file_).c_str());
  CloseHandle(reinterpret_cast<HANDLE>(handle_));
}

// The file gets the permissions of its folder, as Windows has it.
void FileLock::replace(std::string_view text) {
  const fs::path draft = draft_of(file_);
  write_to_disk(draft, text);
  insist([&] {
    return MoveFileExW(draft.c_str(), file_.c_str(),
                       MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) != 0;
  });
  is_replaced_ = true;
}

}  // namespace tw::runtime::system

#endif
