// One product, written in many ways. Each is timed beside the plain one.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "benchmark.hpp"
#include "contest.hpp"
#include "product.hpp"
#include "report.hpp"
#include "spelled_products.hpp"
#include "timing.hpp"

namespace bench {
namespace {

std::vector<int> shuffled(std::int64_t count) {
  std::vector<int> order(static_cast<std::size_t>(count));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937{static_cast<unsigned>(count)});
  return order;
}

tw::Tensor origins(const tw::Device& device, std::int64_t size, int step) {
  std::vector<int> table = shuffled((size + step - 1) / step);
  for (int& origin : table) origin *= step;
  return device.upload(table, {std::ssize(table)});
}

}  // namespace

Outcome run_spellings(const Options& options) {
  const tw::Device device = tw::Device::best();
  const std::int64_t m = options.shape[0];
  const std::int64_t n = options.shape[1];
  const std::int64_t k = options.shape[2];
  const Matrix host_a = Matrix::random(options.type, m, k, 1);
  const Matrix host_b = Matrix::random(options.type, k, n, 2);
  const Product product{&host_a, &host_b};
  const Reference reference{product, m};
  const examples::Blocks blocks =
      options.blocks_or(examples::blocks_for(device.target(), options.type)).front();
  const std::vector<tw::Argument> inputs{upload(device, host_a),       upload(device, host_b),
                                         origins(device, m, blocks.m), origins(device, k, blocks.k),
                                         origins(device, m, 1),        1.0F};

  const std::vector<Spelling> spellings = spelled_products(options.type, blocks);
  std::vector<tw::Tensor> results;
  std::vector<Job> jobs;
  for (const auto& [name, kernel, is_transposed] : spellings) {
    const tw::Tensor c =
        poisoned(device, {options.type, is_transposed ? tw::Shape{n, m} : tw::Shape{m, n}});
    results.push_back(is_transposed ? c.view({m, n}, {1, m}) : c);
    std::vector<tw::Argument> arguments = inputs;
    arguments.emplace_back(c);
    const tw::Launcher launch = device.compile(kernel);
    print_insides(options, launch, arguments);
    launch(arguments);
    device.wait();
    jobs.push_back(back_to_back([=] { launch(arguments); }, [&] { device.wait(); }));
  }
  const std::vector<double> seconds = time_in_alternation(jobs, options.pace);

  Outcome outcome;
  const auto check = [&](std::size_t i) {
    const double error = reference.relative_error(download(results[i]));
    if (error > tolerance(product)) {
      outcome.failures.push_back(
          fmt::format("\"{}\" is wrong: its relative error is {:.1e}", spellings[i].name, error));
    }
    return error;
  };
  const double plain_error = check(0);
  for (std::size_t i = 1; i < spellings.size(); ++i) {
    const double error = check(i);
    outcome.results.push_back({.shape = options.shape,
                               .device = device.name(),
                               .label = spellings[i].name,
                               .seconds = seconds[i],
                               .flops = product.flops(),
                               .relative_error = error,
                               .peers = {{"plain", "the README's text", seconds[0], plain_error}}});
  }
  return outcome;
}

}  // namespace bench
