#include <algorithm>
#include <fstream>
#include <string>

#include "benchmark.hpp"
#include "kernels/gemm.hpp"
#include "report.hpp"
#include "timing.hpp"

namespace bench {
namespace {

std::vector<tw::Target> targets_to_generate_for() {
  if (!tw::Device::all().empty()) return {tw::Device::best().target()};
  std::vector<tw::Target> targets;
  for (const std::string& name : tw::Target::names()) targets.push_back(tw::Target::named(name));
  return targets;
}

/// A kernel of about `operations` operations, of which none is dead, constant or a repeat.
tw::Kernel long_kernel(tw::DataType type, std::int64_t operations) {
  constexpr std::int64_t operations_per_step = 10;

  tw::KernelWriter w{"long_kernel"};
  auto in = w.declare_tensor_argument("in", {type, {tw::dynamic, tw::dynamic}});
  auto out = w.declare_tensor_argument("out", {type, {tw::dynamic}});
  auto [column] = w.cover(out, {4});
  auto state = w.declare_tile("state", {type, {4}}, 0.0f);
  for (std::int64_t step = 0; step < operations / operations_per_step; ++step) {
    auto x = w.load(in, {step, column}, {4});
    auto y = state * x + x;
    w.if_then(step < in.dim(0), [&] { state = select(y < x, x - y, min(y, 1.0f)); });
  }
  w.store(out, state, {column});
  return w.emit_kernel();
}

/// The most memory that this process has held. Unlike getrusage's, it is not inherited.
std::optional<std::int64_t> peak_resident_bytes() {
  std::ifstream status{"/proc/self/status"};
  for (std::string word; status >> word;) {
    if (std::int64_t kibibytes = 0; word == "VmHWM:" && status >> kibibytes) {
      return kibibytes * 1024;
    }
  }
  return std::nullopt;
}

}  // namespace

Outcome run_generate(const Options& options) {
  Outcome outcome;
  for (const tw::Target& target : targets_to_generate_for()) {
    for (const examples::Blocks blocks :
         options.blocks_or(examples::blocks_for(target, options.type))) {
      std::string source;
      const auto generate = [&] {
        source = tw::generate(examples::gemm(options.type, blocks), target).source();
      };
      try {
        generate();
      } catch (const tw::Error& error) {
        outcome.failures.push_back("for " + target.name + ": " + error.what());
        continue;
      }
      if (options.source) print_source(options, source);
      outcome.results.push_back(
          {.shape = {blocks.m, blocks.n, blocks.k},
           .device = target.name,
           .seconds = time_in_alternation({back_to_back(generate)}, options.pace)[0]});
    }
  }
  return outcome;
}

Outcome run_scaling(const Options& options) {
  const tw::Target target;
  // The peak never falls, so it is each kernel's own only if the smaller ones come first.
  tw::Shape sizes = options.shape;
  std::ranges::sort(sizes);

  Outcome outcome;
  for (const std::int64_t operations : sizes) {
    const auto source = [&] {
      return tw::generate(long_kernel(options.type, operations), target).source();
    };
    const std::string text = source();
    const auto peak_bytes = peak_resident_bytes();
    if (options.source) print_source(options, text);
    outcome.results.push_back(
        {.shape = {operations},
         .device = target.name,
         .seconds = time_in_alternation({back_to_back(source)}, options.pace)[0],
         .peak_bytes = peak_bytes});
  }
  return outcome;
}

}  // namespace bench
