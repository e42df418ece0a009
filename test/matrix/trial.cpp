#include "matrix/trial.hpp"

#include <algorithm>
#include <set>

#include "ir/kernel_internals.hpp"
#include "tilewright/generate.hpp"
#include "vendors/nvidia/instructions.hpp"
#include "vendors/nvidia/nvidia.hpp"

namespace tw::test {
namespace {

/// The slowest cores and the slowest asynchronous copies that lowering has given a kernel.
struct Used {
  Cores cores = Cores::wgmma;
  Copies copies = Copies::none;
  std::set<int> swizzles;
  bool has_instructions = false;

  void note(const Kernel& kernel) {
    const ir::Function& function = KernelInternals::function(kernel);
    function.walk([&](ir::Id id) { note(function[id]); });
  }

  void note(const ir::Op& op) {
    if (op.code == ir::Opcode::matmul && op.get<ir::Product>().instruction == nullptr)
      cores = Cores::none;
    if (op.code != ir::Opcode::intrinsic || &op.intrinsic().extension() != &nvidia::extension())
      return;
    const nvidia::Instruction& instruction = nvidia::instruction_of(op);
    if (std::holds_alternative<nvidia::TmaLoad>(instruction) && copies == Copies::none)
      copies = Copies::tma;
    if (std::holds_alternative<nvidia::CpAsync>(instruction)) copies = Copies::cp_async;
    if (std::holds_alternative<nvidia::Mma>(instruction)) {
      cores = std::max(cores, Cores::mma_sync);
      has_instructions = true;
    }
    if (const auto* wgmma = std::get_if<nvidia::Wgmma>(&instruction)) {
      has_instructions = true;
      swizzles.insert(wgmma->rhs.swizzle_bytes);
      if (wgmma->lhs) swizzles.insert(wgmma->lhs->swizzle_bytes);
    }
  }
};

Path fastest_on(const Target& target) {
  if (has(target, nvidia::Architecture::sm_90a)) return {Cores::wgmma, Copies::tma};
  if (has(target, nvidia::Architecture::sm_80)) return {Cores::mma_sync, Copies::cp_async};
  return {Cores::none, Copies::none};
}

Kernel lower_along(const Path& wanted, const Kernel& kernel, const Target& target,
                   const LaunchFacts& facts) {
  Used used;
  // Only while tiles are whole can a product on vectors be told from other arithmetic.
  const auto note_products = [&](std::string_view pass, const Kernel& result) {
    if (pass == "stage_products") used.note(result);
  };
  Kernel lowered = lower(kernel, target, {facts, note_products});
  used.note(lowered);
  CHECK((used.has_instructions || used.cores == Cores::none));

  const Path fastest = fastest_on(target);
  if (wanted.cores != Cores::any) CHECK(used.cores == std::max(wanted.cores, fastest.cores));
  if (wanted.copies != Copies::any) CHECK(used.copies == std::max(wanted.copies, fastest.copies));
  if (wanted.swizzle_bytes != 0 && used.cores == Cores::wgmma) {
    CHECK(used.swizzles.contains(wanted.swizzle_bytes));
  }
  const auto has_note = [&](std::string_view part) {
    return std::ranges::any_of(KernelInternals::function(lowered).notes, [&](const ir::Note& note) {
      return note.text.find(part) != std::string::npos;
    });
  };
  if (target.has_wgmma && !wanted.note.empty()) CHECK_MESSAGE(has_note(wanted.note), wanted.note);
  if (wanted.is_fully_pipelined && used.cores != Cores::none) {
    CHECK_FALSE(has_note("not copied asynchronously"));
    CHECK(has_note("each product overlaps the next") == (used.cores == Cores::wgmma));
  }
  return lowered;
}

Array whole_memory(const Array& array) {
  return array.view(
      {static_cast<std::int64_t>(array.tensor().memory.size() / size_of(array.type()))}, {1});
}

/// In memory of their own, since a kernel may write to its inputs.
Arguments copy_of(const std::vector<Array>& inputs) {
  Arguments copies;
  for (const Array& input : inputs) {
    const Array whole = whole_memory(input);
    const Array copy{whole.type(), whole.shape()};
    std::ranges::copy(whole.tensor().memory, copy.tensor().memory.begin());
    const HostTensor& view = input.tensor();
    copies.emplace_back(copy.view(view.shape, view.strides, view.offset));
  }
  return copies;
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
    Arguments arguments = copy_of(trial.inputs);
    arguments.emplace_back(result);
    try {
      const LaunchFacts facts = true_facts(trial.kernel, arguments);
      const Kernel lowered = lower_along(trial.path, trial.kernel, *backend.target, facts);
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

void keep_one_unit(Target& target) {
  target.compute_units = 1;
  if (target.has_wgmma) target.producers = Target::Producers::giving;
}

TensorOperand declare(KernelWriter& w, const char* name, DataType type, int rank) {
  return w.declare_tensor_argument(name, {type, Shape(rank, dynamic)});
}

}  // namespace tw::test
