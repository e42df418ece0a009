#include <algorithm>
#include <string>

#include "compile/compile.hpp"
#include "harness/harness.hpp"
#include "ir/kernel_internals.hpp"
#include "ir/signature.hpp"
#include "target/formats.hpp"

namespace tw::test {
namespace {

/// The arrays' whole memories, as they were.
class Snapshot {
 public:
  explicit Snapshot(const Arguments& arguments) {
    for (const auto& argument : arguments) {
      if (const auto* array = std::get_if<Array>(&argument)) {
        const std::span<std::byte> memory = array->tensor().memory;
        saved_.push_back({memory, {memory.begin(), memory.end()}});
      }
    }
  }

  void restore() const {
    for (const auto& [memory, bytes] : saved_) std::ranges::copy(bytes, memory.begin());
  }

 private:
  struct Saved {
    std::span<std::byte> memory;
    std::vector<std::byte> bytes;
  };
  std::vector<Saved> saved_;
};

/// Whether `error` rightly names a type that the kernel uses and the target lacks.
bool is_refusal(const Error& error, const Kernel& kernel, const Target& target) {
  const auto is_refused = [&](const ir::Op& op) {
    const DataType type = op.type.element;
    const bool is_missing =
        (op.code == ir::Opcode::atomic && size_of(type) == 8 && !target.has_i64_atomics) ||
        (type == f64 && !target.has_f64) || ((type == i64 || type == u64) && !target.has_i64);
    return is_missing && std::string_view{error.what()}.find(name_of(type)) != std::string::npos;
  };
  return error.kind() == Error::Kind::user &&
         std::ranges::any_of(KernelInternals::function(kernel).ops, is_refused);
}

/// Whether `error` rightly says that a back end cannot have an argument in its format.
bool is_format_refusal(const Error& error, const Kernel& kernel, const Arguments& arguments,
                       const Backend& backend) {
  const auto& declared = KernelInternals::function(kernel).signature->arguments;
  auto argument = arguments.begin();
  for (int position = 0; position < std::ssize(declared) && argument != arguments.end();
       ++position) {
    const auto* array = declared[position].owned ? nullptr : std::get_if<Array>(&*argument++);
    if (array == nullptr) continue;
    const TensorFormat format = array->tensor().format;
    std::string problem =
        target::find_problem(*backend.target, format, array->type(), array->shape());
    // A device takes a store that its textures cannot through a buffer.
    if (problem.empty() && !backend.device)
      problem = compile::find_store_problem(kernel, *backend.target, position, format);
    if (!problem.empty() && std::string_view{error.what()}.find(problem) != std::string::npos)
      return true;
  }
  return false;
}

}  // namespace

void run_on(const std::vector<Backend>& chosen, const Kernel& kernel, const Arguments& arguments,
            const std::function<void()>& check, SourceLocation location) {
  const Snapshot snapshot{arguments};
  for (const Backend& backend : chosen) {
    INFO("kernel ", kernel.name(), " on ", backend.name);
    snapshot.restore();
    try {
      backend.run(kernel, arguments);
    } catch (const Error& error) {
      if (!backend.target || !(is_refusal(error, kernel, *backend.target) ||
                               is_format_refusal(error, kernel, arguments, backend))) {
        ADD_FAIL_CHECK_AT(location.file_name(), location.line(), std::string{error.what()});
      }
      continue;
    }
    check();
  }
}

void run(const Kernel& kernel, const Arguments& arguments, const std::function<void()>& check,
         SourceLocation location) {
  run_on(backends(), kernel, arguments, check, location);
}

void run_on_devices(const Kernel& kernel, const Arguments& arguments,
                    const std::function<void()>& check, SourceLocation location) {
  std::vector<Backend> chosen = backends();
  std::erase_if(chosen,
                [](const Backend& backend) { return !backend.device && backend.host == nullptr; });
  run_on(chosen, kernel, arguments, check, location);
}

}  // namespace tw::test
