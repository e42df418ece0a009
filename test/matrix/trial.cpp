#include "matrix/trial.hpp"

#include <algorithm>
#include <set>

#include "ir/kernel_access.hpp"
#include "target/matrix_instructions.hpp"
#include "tilewright/generate.hpp"

namespace tw::test {
namespace {

using Family = target::MatrixInstruction::Family;

/// The fastest ways that a lowered kernel has.
struct Used {
  Cores cores = Cores::none;
  Copies copies = Copies::none;
  std::set<int> swizzles;

  explicit Used(const Kernel& lowered) {
    const ir::Function& function = KernelAccess::function(lowered);
    function.walk([&](ir::Id id) { note(function[id]); });
  }

  void note(const ir::Op& op) {
    if (op.code == ir::Opcode::copy_tensor) copies = Copies::tma;
    if (op.code == ir::Opcode::copy_async) copies = std::min(copies, Copies::cp_async);
    if (op.code != ir::Opcode::multiply_matrices) return;
    const auto& step = op.get<ir::MatrixStep>();
    const Family family = target::matrix_instructions()[step.instruction].family;
    cores = std::min(cores, family == Family::wgmma ? Cores::wgmma : Cores::mma_sync);
    for (const auto& descriptor : {step.lhs, step.rhs}) {
      if (descriptor) swizzles.insert(descriptor->swizzle_bytes);
    }
  }
};

Path fastest_on(const Target& target) {
  if (target::has(target, Family::wgmma)) return {Cores::wgmma, Copies::tma};
  if (target::has(target, Family::mma_sync)) return {Cores::mma_sync, Copies::cp_async};
  return {Cores::none, Copies::none};
}

void check_path(const Kernel& lowered, const Path& wanted, const Target& target) {
  const Used used{lowered};
  const Path fastest = fastest_on(target);
  if (wanted.cores != Cores::any) CHECK(used.cores == std::max(wanted.cores, fastest.cores));
  if (wanted.copies != Copies::any) CHECK(used.copies == std::max(wanted.copies, fastest.copies));
  if (wanted.swizzle_bytes != 0 && used.cores == Cores::wgmma) {
    CHECK(used.swizzles.contains(wanted.swizzle_bytes));
  }
}

Array whole_memory(const Array& array) {
  return array.view(
      {static_cast<std::int64_t>(array.tensor().memory.size() / size_of(array.type()))}, {1});
}

}  // namespace

void check(const Trial& trial, SourceLocation location) {
  const std::vector<Scalar> expected =
      whole_memory(place(trial.result_type, trial.expected, trial.result_placement)).scalars();
  const std::vector<Matrix> unset(trial.expected.size(),
                                  trial.expected.front().map([](double) { return -77; }));
  for (Backend backend : matrix_backends()) {
    INFO("line ", location.line(), ", on ", backend.name);
    if (trial.change_target) trial.change_target(*backend.target);
    const Array result = place(trial.result_type, unset, trial.result_placement);
    Arguments arguments = trial.inputs;
    arguments.emplace_back(result);
    try {
      const LaunchFacts facts = true_facts(trial.kernel, arguments);
      const Kernel lowered = lower(trial.kernel, *backend.target, {.facts = facts});
      check_path(lowered, trial.path, *backend.target);
      if (backend.device) {
        backend.run(trial.kernel, arguments);
      } else {
        Backend{}.run(lowered, arguments);
      }
      check_values(whole_memory(result), expected, trial.tolerance, location);
    } catch (const Error& error) {
      ADD_FAIL_CHECK_AT(location.file_name(), location.line(), std::string{error.what()});
    }
  }
}

TensorOperand declare(KernelWriter& w, const char* name, DataType type, int rank) {
  return w.declare_tensor_argument(name, {type, Shape(rank, dynamic)});
}

}  // namespace tw::test
