#include "runtime/gles/loader.hpp"

#include <fmt/format.h>

#include "runtime/backend.hpp"
#include "runtime/system/system.hpp"

namespace tw::runtime::gles {
namespace {

#if defined(_WIN32)
constexpr const char* egl_name = "libEGL.dll";
#elif defined(__ANDROID__)
constexpr const char* egl_name = "libEGL.so";
#else
constexpr const char* egl_name = "libEGL.so.1";
#endif

const system::Library& egl() {
  // It is never destroyed, since static objects release their handles at exit.
  static const auto* const library = new system::Library{system::Library::open(egl_name)};
  return *library;
}

}  // namespace

std::string find_loader_problem() {
  if (egl().handle != nullptr) return {};
  return "EGL, which OpenGL ES needs, is missing: " + egl().error;
}

void* find_function(const char* name) {
  if (void* exported = egl().find(name)) return exported;
  const auto ask = reinterpret_cast<PFNEGLGETPROCADDRESSPROC>(egl().find("eglGetProcAddress"));
  if (const auto given = ask != nullptr ? ask(name) : nullptr)
    return reinterpret_cast<void*>(given);
  const std::string problem = find_loader_problem();
  fail_on_device(problem.empty() ? fmt::format("{} has no {}", egl_name, name) : problem);
}

}  // namespace tw::runtime::gles
