// Layers of published models, each from the ready-made kernels and beside PyTorch.

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "contest.hpp"
#include "layer_families.hpp"
#include "report.hpp"

namespace bench {
namespace {

Outcome run_layer(const layers::Layer& layer, const tw::Device& device, Options options) {
  const std::vector<layers::Family> families = layers::families();
  const auto family = std::ranges::find(families, layer.family, &layers::Family::name);
  if (family == families.end())
    throw std::invalid_argument{fmt::format("layers has no kernel {}", layer.family)};
  if (std::ssize(layer.shape) != std::ranges::count(family->sizes, ',') + 1)
    throw std::invalid_argument{fmt::format("{} takes --shape {}", family->name, family->sizes)};
  options.kernel = layer.family;
  options.shape = layer.shape;
  options.type = layer.type.value_or(options.type);

  layers::Inputs inputs{device, options.type};
  const layers::Problem problem = family->pose(inputs, layer.shape);
  const tw::Tensor out = poisoned(device, {options.type, problem.result});
  std::vector<tw::Argument> arguments = problem.before;
  arguments.emplace_back(out);
  arguments.insert(arguments.end(), problem.after.begin(), problem.after.end());
  print_insides(options, problem.launch, arguments);

  PythonTask task{.operands = {}, .rows = 1, .columns = out.element_count()};
  for (const Matrix& matrix : inputs.matrices) task.operands.push_back(&matrix);
  const auto error = sampled_error(problem.expected, out.element_count());
  const auto enter = [&](examples::Blocks /*blocks*/) {
    return Entry{[&] { problem.launch(arguments); }, [&] { return error(download(out)); }};
  };
  const double tolerance = options.type == tw::f64 ? 1e-12 : two_roundings(options.type);
  Outcome outcome = hold({.enter = enter,
                          .default_blocks = {},
                          .flops = problem.flops,
                          .tolerance = tolerance,
                          .rivals = {python_rival("pytorch", device, options, task)},
                          .peer_error = error,
                          .peer_tolerance = 4 * tolerance},
                         device, options);
  for (Result& result : outcome.results) {
    result.kernel = layer.family;
    result.label = layer.name;
    result.type = options.type;
    result.blocks.reset();
  }
  for (std::string& failure : outcome.failures) failure.insert(0, layer.name + " ");
  return outcome;
}

}  // namespace

Outcome run_layers(const Options& options) {
  if (!options.blocks.empty()) throw std::invalid_argument{"layers takes no --blocks"};
  const tw::Device device = tw::Device::best();
  if (!options.shape.empty()) {
    if (options.kernel.empty())
      throw std::invalid_argument{"layers takes --shape only with --kernel"};
    return run_layer({"your layer", options.kernel, options.shape}, device, options);
  }
  Outcome outcome;
  for (const layers::Layer& layer : layers::published_layers()) {
    const bool is_wanted = options.kernel.empty() || options.kernel == layer.family;
    if (is_wanted && (layer.type != tw::f64 || device.target().has_f64))
      outcome.append(run_layer(layer, device, options));
  }
  if (outcome.results.empty() && outcome.failures.empty())
    throw std::invalid_argument{
        fmt::format("no published layer has the kernel {}; give a --shape", options.kernel)};
  return outcome;
}

}  // namespace bench
