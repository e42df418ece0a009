#pragma once

#include <dlfcn.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

/// A library found at run time. It is never unloaded, since its threads may outlive its use.
class SharedLibrary {
 public:
  /// The first of `names` that loads.
  [[nodiscard]] static std::optional<SharedLibrary> open(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) return SharedLibrary{handle};
    }
    return std::nullopt;
  }

  template <class Signature>
  [[nodiscard]] Signature* function(const std::string& name) const {
    void* address = dlsym(handle_, name.c_str());
    if (address == nullptr) throw std::runtime_error{"the library has no function " + name};
    return reinterpret_cast<Signature*>(address);
  }

 private:
  explicit SharedLibrary(void* handle) : handle_{handle} {}

  void* handle_;
};

}  // namespace bench
