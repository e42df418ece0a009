#include "runtime/opencl/load_errors.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "runtime/environment.hpp"
#include "runtime/system/system.hpp"

namespace tw::runtime::opencl {
namespace {

constexpr char list_separator = std::filesystem::path::preferred_separator == '/' ? ':' : ';';

/// Lists each library that ocl-icd or Khronos's loader would try, with the file or variable that
/// names it.
std::map<std::string, std::string> list_driver_libraries() {
  std::map<std::string, std::string> libraries;
  const auto add_named_in = [&](const std::filesystem::path& file) {
    std::ifstream text{file};
    if (std::string library; std::getline(text, library)) libraries[library] = file.string();
  };
  std::istringstream listed{std::string{environment("OCL_ICD_FILENAMES")}};
  for (std::string library; std::getline(listed, library, list_separator);)
    libraries[library] = "OCL_ICD_FILENAMES";

  std::filesystem::path folder = environment("OPENCL_VENDOR_PATH");
  if (folder.empty()) folder = "/etc/OpenCL/vendors";
  std::error_code ignored;
  const std::filesystem::path chosen = environment("OCL_ICD_VENDORS");
  if (chosen.empty() || std::filesystem::is_directory(chosen, ignored)) {
    for (const auto& file :
         std::filesystem::directory_iterator{chosen.empty() ? folder : chosen, ignored}) {
      if (file.path().extension() == ".icd") add_named_in(file);
    }
  } else if (chosen.extension() == ".icd") {
    add_named_in(std::filesystem::exists(chosen, ignored) ? chosen : folder / chosen);
  } else {
    libraries[chosen.string()] = "OCL_ICD_VENDORS";
  }
  return libraries;
}

}  // namespace

std::vector<std::string> list_load_errors() {
  std::vector<std::string> errors;
  for (const auto& [library, origin] : list_driver_libraries()) {
    if (const std::string error = system::Library::open(library).error; !error.empty())
      errors.push_back(fmt::format("the driver that {} names did not load: {}", origin, error));
  }
  return errors;
}

}  // namespace tw::runtime::opencl
