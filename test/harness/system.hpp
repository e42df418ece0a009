#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <random>
#include <string>

/// What tests need of any operating system.
namespace tw::test {

/// With no value, it removes the variable.
inline void set_environment(const char* variable, const std::optional<std::string>& value) {
#ifdef _WIN32
  _putenv_s(variable, value.value_or("").c_str());
#else
  value ? setenv(variable, value->c_str(), 1) : unsetenv(variable);
#endif
}

inline std::filesystem::path make_temporary_folder() {
  while (true) {
    std::filesystem::path folder = std::filesystem::temp_directory_path() / "tilewright-test-";
    folder += std::to_string(std::random_device{}());
    if (std::filesystem::create_directory(folder)) return folder;
  }
}

}  // namespace tw::test
