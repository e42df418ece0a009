#include "runtime/opencl/loader.hpp"

#include <fmt/format.h>

#include <vector>

#include "runtime/backend.hpp"
#include "runtime/system/system.hpp"

namespace tw::runtime::opencl {
namespace {

constexpr const char* first_function = "clGetPlatformIDs";

/// The system's own loader comes first.
std::vector<std::string> list_loaders() {
#if defined(_WIN32)
  return {"OpenCL.dll"};
#elif defined(__APPLE__)
  return {"/System/Library/Frameworks/OpenCL.framework/OpenCL"};
#else
  std::vector<std::string> names{"libOpenCL.so.1"};
  // Android has no loader, and each vendor puts its driver elsewhere.
  const std::string lib = sizeof(void*) == 8 ? "lib64/" : "lib/";
  for (const std::string& folder : {std::string{}, "/vendor/" + lib, "/vendor/" + lib + "egl/",
                                    "/system/vendor/" + lib, "/system/" + lib}) {
    for (const char* file : {"libOpenCL.so", "libOpenCL-pixel.so", "libOpenCL-car.so",
                             "libGLES_mali.so", "libmali.so", "libPVROCL.so"})
      names.push_back(folder + file);
  }
  return names;
#endif
}

void* find_in(const system::Library& library, const char* name) {
  // Google's libraries hand out their functions through this one.
  using Load = void* (*)(const char*);
  const auto load = reinterpret_cast<Load>(library.find("loadOpenCLPointer"));
  return load != nullptr ? load(name) : library.find(name);
}

system::Library open_first_loader() {
  std::string first_error;
  for (const std::string& name : list_loaders()) {
    const system::Library library = system::Library::open(name);
    if (void* enable = library.find("enableOpenCL")) reinterpret_cast<void (*)()>(enable)();
    if (find_in(library, first_function) != nullptr) return library;
    if (first_error.empty())
      first_error = library.error.empty() ? name + " has no " + first_function : library.error;
  }
  return {nullptr, first_error};
}

const system::Library& loader() {
  // It is never destroyed, since static objects release their handles at exit.
  static const auto* const library = new system::Library{open_first_loader()};
  return *library;
}

void* look_up(const char* name) {
  void* linked = system::find_in_process(name);
  return linked != nullptr ? linked : find_in(loader(), name);
}

}  // namespace

std::string find_loader_problem() {
  if (look_up(first_function) != nullptr) return {};
  return fmt::format(
      "OpenCL's loader is missing (on Debian and Ubuntu: apt install ocl-icd-libopencl1): {}",
      loader().error);
}

void* find_function(const char* name) {
  if (void* function = look_up(name)) return function;
  const std::string problem = find_loader_problem();
  fail_on_device(problem.empty() ? fmt::format("OpenCL's loader has no {}", name) : problem);
}

}  // namespace tw::runtime::opencl
