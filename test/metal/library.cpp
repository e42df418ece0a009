#include "metal/library.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>
#include <string_view>
#include <vector>

#include "tilewright/error.hpp"

namespace tw::test::metal {
namespace {

[[noreturn]] void refuse(const std::string& reason) {
  throw Error{Error::Kind::device, "the stand-in for Metal cannot build the kernel: " + reason};
}

/// The text between the first `opening` and the `closing` after it, or nothing.
std::string between(const std::string& text, const std::string& opening, std::string_view closing) {
  const std::size_t found = text.find(opening);
  if (found == std::string::npos) return {};
  const std::size_t start = found + opening.size();
  return text.substr(start, text.find(closing, start) - start);
}

/// Clang would let a pointer that names no address space reach them all.
void check_pointer_casts(std::string_view source) {
  for (std::size_t end = source.find("*)&"); end != std::string_view::npos;
       end = source.find("*)&", end + 1)) {
    const std::size_t start = source.rfind('(', end) + 1;
    const std::string_view type = source.substr(start, end - start);
    if (!type.starts_with("device ") && !type.starts_with("constant ") &&
        !type.starts_with("thread ") && !type.starts_with("threadgroup ")) {
      refuse(fmt::format("a pointer to {} has no address space", type));
    }
  }
}

/// A function that calls the entry point, whose parameters stand one to a line. It knows only their
/// types and attributes, so a binding list that disagrees with the source gives wrong results.
std::string caller_of(const std::string& source, const std::string& entry_point) {
  std::istringstream parameters{between(source, "kernel void " + entry_point + "(", ") {")};
  std::vector<std::string> arguments;
  std::set<std::string> attributes;
  for (std::string line; std::getline(parameters, line);) {
    if (line.empty()) continue;
    const std::string attribute = between(line, "[[", "]]");
    if (!attributes.insert(attribute).second) refuse("two parameters are " + attribute);
    const std::string named = line.substr(0, line.find(" [["));
    const std::string slot = between(attribute, "(", ")");
    arguments.push_back(fmt::format(
        "::stand_in::Argument<{}>::from({})", named.substr(0, named.rfind(' ')),
        slot.empty()
            ? "tw_thread->" + attribute
            : fmt::format("::stand_in::{}<{}>()", attribute.substr(0, attribute.find('(')), slot)));
  }
  return fmt::format(R"(
extern "C" void tw_run(const device stand_in::Launch* tw_launch,
                       const device stand_in::Thread* tw_thread) {{
  stand_in::launch = tw_launch;
  {}({});
}}
)",
                     entry_point, fmt::join(arguments, ",\n"));
}

class TemporaryFolder {
 public:
  TemporaryFolder() : path_{std::filesystem::temp_directory_path() / "tilewright-metal-XXXXXX"} {
    if (mkdtemp(path_.data()) == nullptr) refuse("there is no folder for its files");
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] std::string file(const char* name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

/// Runs `command`, and throws with what it wrote to `log` unless it succeeds.
void execute(std::vector<std::string> command, const std::string& log) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) refuse(command[0] + " is not installed");

  int status = -1;
  if (waitpid(child, &status, 0) == child && status == 0) return;
  std::ifstream said{log};
  refuse({std::istreambuf_iterator{said}, {}});
}

void compile(const TemporaryFolder& folder) {
  const std::string extensions =
      "-cl-ext=-all,+cl_khr_fp16,+__opencl_c_generic_address_space,"
      "+__opencl_c_program_scope_global_variables,+__cl_clang_non_portable_kernel_param_types";
  const std::string undefined =
      "-fsanitize=alignment,array-bounds,float-cast-overflow,integer-divide-by-zero,"
      "signed-integer-overflow";
  execute({"clang++-19",
           "-xclcpp",
           "-cl-std=clc++2021",
           "-cl-no-stdinc",
           "-Xclang",
           extensions,
           "-I",
           TILEWRIGHT_METAL_STAND_IN,
           "-w",
           "-ferror-limit=3",
           "-fsigned-char",
           undefined,
           "-fsanitize-trap=all",
           "-ftrap-function=tw_undefined",
           "-O0",
           "-fPIC",
           "-fvisibility-inlines-hidden",
           "-c",
           folder.file("kernel.metal"),
           "-o",
           folder.file("kernel.o")},
          folder.file("compiler.log"));
  execute({"ld", "-shared", "-Bsymbolic", folder.file("kernel.o"), "-o", folder.file("kernel.so")},
          folder.file("linker.log"));
}

}  // namespace

Library::Library(const std::string& source, const std::string& entry_point) {
  check_pointer_casts(source);
  const TemporaryFolder folder;
  std::ofstream{folder.file("kernel.metal")} << source << caller_of(source, entry_point);
  compile(folder);

  void* const handle = dlopen(folder.file("kernel.so").c_str(), RTLD_NOW);
  if (handle == nullptr) refuse(dlerror());
  handle_ = {handle, dlclose};
  entry_ = reinterpret_cast<decltype(entry_)>(dlsym(handle, "tw_run"));
  const std::string limit = between(source, "[[max_total_threads_per_threadgroup(", ")");
  if (!limit.empty()) max_threads_ = std::stoi(limit);
}

}  // namespace tw::test::metal
