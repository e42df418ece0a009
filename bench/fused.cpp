// Kernels that no library has, each beside its twin in Triton. Both are tuned first.

#include <fmt/format.h>

#include <stdexcept>

#include "contest.hpp"
#include "fused_workloads.hpp"
#include "report.hpp"

namespace bench {
namespace {

constexpr std::int64_t reference_rows = 14;
/// A CPU takes this many times fewer tokens or heads.
constexpr std::int64_t cpu_divisor = 32;

Outcome run_workload(const fused::Workload& workload, const tw::Device& device, Options options) {
  options.kernel = workload.name;
  if (options.shape.empty()) {
    options.shape = workload.shape;
    if (device.target().kind == tw::Target::Kind::cpu) options.shape[0] /= cpu_divisor;
  } else if (options.shape.size() != workload.shape.size()) {
    throw std::invalid_argument{fmt::format("{} takes --shape {}", workload.name, workload.sizes)};
  }
  const fused::Problem problem = workload.pose(options.type, options.shape, reference_rows);
  const tw::Shape& shape = problem.result.shape;
  PythonTask task{.operands = {},
                  .rows = shape.size() == 3 ? shape[0] * shape[1] : shape[0],
                  .columns = shape.back(),
                  .type = problem.result.type};
  std::vector<tw::Argument> inputs;
  for (const Matrix& operand : problem.operands) {
    inputs.emplace_back(upload(device, operand, problem.shape_of(inputs.size())));
    task.operands.push_back(&operand);
  }

  const auto error = [&](const Matrix& out) { return relative_error(problem.expected, out); };
  const auto enter_with = [&](const Options& chosen) {
    return [&, chosen](examples::Blocks blocks) {
      const tw::Kernel kernel = workload.write(options.type, blocks);
      return enter_kernel(device, chosen, kernel, inputs, problem.result, error);
    };
  };
  if (options.blocks.empty()) {
    options.blocks = {fastest(workload.blocks_for(device.target(), options.type, options.shape),
                              enter_with({}), device, options.pace)};
  }
  Outcome outcome = hold({.enter = enter_with(options),
                          .default_blocks = {},
                          .flops = problem.flops,
                          .tolerance = problem.tolerance,
                          .rivals = {python_rival("triton", device, options, task)},
                          .peer_error = error,
                          .peer_tolerance = problem.tolerance},
                         device, options);
  for (Result& result : outcome.results) result.kernel = workload.name;
  for (std::string& failure : outcome.failures) failure.insert(0, workload.name + " ");
  return outcome;
}

}  // namespace

Outcome run_fused(const Options& options) {
  if (options.kernel.empty() && !(options.shape.empty() && options.blocks.empty()))
    throw std::invalid_argument{"fused takes --shape and --blocks only with --kernel"};
  const tw::Device device = tw::Device::best();
  Outcome outcome;
  for (const fused::Workload& workload : fused::workloads()) {
    if (options.kernel.empty() || options.kernel == workload.name)
      outcome.append(run_workload(workload, device, options));
  }
  if (outcome.results.empty() && outcome.failures.empty())
    throw std::invalid_argument{fmt::format("fused has no kernel {}", options.kernel)};
  return outcome;
}

}  // namespace bench
