#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <stdexcept>

#include "classics/classic.hpp"
#include "report.hpp"

namespace bench {
namespace classics {

void Operands::add(Matrix values, const tw::Shape& shape) {
  tensors.push_back(upload(device, values, shape));
  matrices.push_back(std::move(values));
}

void Operands::add_random(tw::DataType type, const tw::Shape& shape) {
  const Index count = std::reduce(shape.begin(), shape.end(), Index{1}, std::multiplies{});
  add(Matrix::random(type, 1, count, matrices.size() + 1), shape);
}

void Operands::add_indices(Index count, Index end) {
  std::minstd_rand engine{matrices.size() + 1};
  std::vector<std::int32_t> indices(count);
  for (std::int32_t& each : indices) each = static_cast<std::int32_t>(engine() % end);
  add({std::move(indices), 1, count}, {count});
}

Start Operands::start(const tw::Launcher& launch, const tw::Tensor& out,
                      const std::vector<tw::Argument>& after) const {
  std::vector<tw::Argument> arguments{tensors.begin(), tensors.end()};
  arguments.emplace_back(out);
  arguments.insert(arguments.end(), after.begin(), after.end());
  if (inspect) inspect(launch, arguments);
  return [=] { launch(arguments); };
}

std::function<Start(Blocks, const tw::Tensor&)> launching(const Operands& in,
                                                          std::function<tw::Kernel(Blocks)> write) {
  return [&in, write = std::move(write)](Blocks blocks, const tw::Tensor& out) {
    return in.start(in.device.compile(write(blocks)), out);
  };
}

std::vector<Blocks> picture_blocks(const Operands& in) {
  if (in.is_on_cpu()) return {{1, 64, 1}, {4, 16, 1}, {4, 64, 1}, {8, 128, 1}};
  return {{1, 4, 1}, {4, 4, 1}, {2, 16, 1}};
}

std::vector<Classic> all_classics() {
  std::vector<Classic> all;
  for (const auto& some : {image_classics(), primitive_classics(), science_classics()})
    all.insert(all.end(), some.begin(), some.end());
  return all;
}

namespace {

Outcome run_classic(const Classic& classic, const tw::Device& device, Options options) {
  Operands in{device};
  options.kernel = classic.name;
  if (options.shape.empty()) options.shape = in.is_on_cpu() ? classic.on_cpu : classic.on_gpu;
  if (options.shape.size() != classic.on_cpu.size())
    throw std::invalid_argument{fmt::format("{} takes --shape {}", classic.name, classic.sizes)};
  const Problem problem = classic.pose(in, options.shape);
  const tw::Tensor of_peer = poisoned(device, problem.result);
  const auto error = sampled_error(problem.expected, of_peer.element_count());
  const auto enter = [&](Blocks blocks) {
    const tw::Tensor out = poisoned(device, problem.result);
    return Entry{problem.prepare(blocks, out), [=] { return error(download(out)); }};
  };
  if (options.blocks.empty() && !problem.candidates.empty())
    options.blocks = {fastest(problem.candidates, enter, device, options.pace)};
  in.inspect = std::bind_front(print_insides, options);

  PythonTask task{
      .operands = {}, .rows = 1, .columns = of_peer.element_count(), .type = problem.result.type};
  for (const Matrix& matrix : in.matrices) task.operands.push_back(&matrix);
  std::vector<Rival> rivals;
  rivals.reserve(classic.python_peers.size() + 1);
  for (const std::string& peer : classic.python_peers)
    rivals.push_back(python_rival(peer, device, options, task));
  std::vector<tw::Tensor> tensors = in.tensors;
  tensors.push_back(of_peer);
  if (const std::optional<Grid> grid = problem.hand_written)
    rivals.push_back({"opencl", [&, grid = *grid] {
                        return hand_written(device, classic.name, options.shape, grid, tensors);
                      }});

  Outcome outcome = hold({.enter = enter,
                          .default_blocks = {},
                          .flops = {},
                          .tolerance = problem.tolerance,
                          .rivals = rivals,
                          .peer_error = error,
                          .peer_tolerance = 10 * problem.tolerance},
                         device, options);
  for (Result& result : outcome.results) {
    result.kernel = classic.name;
    result.type = problem.result.type;
    if (problem.candidates.empty()) result.blocks.reset();
    std::ranges::sort(result.peers, {}, &PeerResult::seconds);
  }
  for (std::string& failure : outcome.failures) failure.insert(0, classic.name + " ");
  return outcome;
}

}  // namespace
}  // namespace classics

Outcome run_classics(const Options& options) {
  if (options.kernel.empty() && !(options.shape.empty() && options.blocks.empty()))
    throw std::invalid_argument{"classics takes --shape and --blocks only with --kernel"};
  const tw::Device device = tw::Device::best();
  Outcome outcome;
  for (const classics::Classic& classic : classics::all_classics()) {
    if (options.kernel.empty() || options.kernel == classic.name)
      outcome.append(classics::run_classic(classic, device, options));
  }
  if (outcome.results.empty() && outcome.failures.empty())
    throw std::invalid_argument{fmt::format("classics has no kernel {}", options.kernel)};
  return outcome;
}

}  // namespace bench
